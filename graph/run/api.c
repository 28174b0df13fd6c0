/* The public functions that run a program, and all that they check first. */
#include "base/shape.h"
#include "base/types/dtype.h"
#include "graph/compile/externals.h"
#include "graph/run/effects.h"
#include "graph/run/run.h"
#include "runtime/memory/declarations.h"
#include "tensor/mismatch.h"

#include <stdlib.h>

/* What an input and an output of the caller's have in common. */
static tn_status check_operand(const tn_program *program, const tn_tensor *tensor, int32_t value,
                               bool narrowed)
{
    const tn_operand *wanted = program->graph->values.items[value].layout;
    const tn_operand *got = &tensor->view;
    tn_dtype expected = narrowed ? TN_F32 : wanted->dtype;
    tn_dtype given = tensor_shown_dtype(tensor);
    TRY(device_expect(program->graph->device, tensor->device->plain));
    TRY(tensor_check_real(tensor));
    if (given != expected || got->dtype != wanted->dtype ||
        !shape_equal(got->rank, got->dims, wanted->rank, wanted->dims)) {
        return fail(given != expected ? dtype_mismatch_status(expected, given) : TN_ERR_SHAPE,
                    "expected %s %s, as recorded, got %s %s; a program's shapes and dtypes are "
                    "fixed, so record another for these",
                    tn_dtype_name(expected), SHAPE_TEXT(*wanted), tn_dtype_name(given),
                    SHAPE_TEXT(*got));
    }
    if (tensor->history) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "it is tracked, and a run records no gradient; use tn_detach, or record "
                    "tn_backward in the graph");
    }
    if (extents_overlap(&program->written_extents, tensor)) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "it overlaps state that the program writes; give it a copy, or use the state's "
                    "traced handle in the graph");
    }
    return storage_check_undeclared(tensor->storage);
}

static tn_status check_inputs(const tn_program *program, const tn_tensor *const *inputs,
                              int32_t count)
{
    const tn_graph *graph = program->graph;
    if (count != graph->inputs.count || (count > 0 && !inputs)) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "expected %d inputs, one for each call of tn_graph_input, got %d",
                    graph->inputs.count, inputs ? count : 0);
    }
    for (int32_t i = 0; i < count; i++) {
        int32_t value = graph->inputs.items[i];
        tn_status status =
            check_operand(program, inputs[i], value, graph->values.items[value].narrowed);
        if (status != TN_OK) {
            error_prefix("input %d", i + 1);
            return status;
        }
    }
    return TN_OK;
}

static tn_status check_kept_tensors(const tn_program *program)
{
    for (int32_t i = 0; i < program->constants.count; i++) {
        const kept_tensor *constant = &program->constants.items[i];
        if (UNLIKELY(storage_version(constant->tensor->storage) != constant->version)) {
            return fail(TN_ERR_INVALID_ARGUMENT,
                        "the constant %s %s was written to since it was recorded; declare it as "
                        "state with tn_graph_state, or record the graph again",
                        tn_dtype_name(constant->tensor->view.dtype),
                        SHAPE_TEXT(constant->tensor->view));
        }
    }
    for (int32_t i = 0; i < program->written_state.count; i++) {
        const tn_tensor *state = program->written_state.items[i].tensor;
        if (UNLIKELY(tensor_memory_is_read_only(state))) {
            return fail(TN_ERR_READ_ONLY,
                        "the program writes to the state %s, and tn_freeze was called on that; "
                        "record the graph again with a copy of it",
                        SHAPE_TEXT(state->view));
        }
    }
    return TN_OK;
}

static tn_status check_run(const tn_program *program, const tn_tensor *const *inputs, int32_t count)
{
    TRY(check_inputs(program, inputs, count));
    TRY(check_kept_tensors(program));
    return device_check(program->graph->device);
}

static bool are_given(const tn_tensor *const *tensors, int32_t count, const char *function)
{
    for (int32_t i = 0; tensors && i < count; i++) {
        if (!tensor_given(tensors[i], function)) {
            return false;
        }
    }
    return true;
}

static tn_status begin_run(tn_program *program, const char *function)
{
    if (!program) {
        return null_handle(function);
    }
    return program_has_effects(program) ? named_status(effects_begin(program), function) : TN_OK;
}

static tn_status end_run(tn_program *program, tn_status status)
{
    return program_has_effects(program) ? effects_end(program, status) : status;
}

static tn_status run_for_new_outputs(tn_program *program, const tn_tensor *const *inputs,
                                     int32_t input_count, tn_tensor **outputs, int32_t capacity)
{
    int32_t count = program->graph->outputs.count;
    if (capacity < count || (count > 0 && !outputs)) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "expected room for %d outputs, one for each call of tn_graph_output, got %d",
                    count, outputs ? capacity : 0);
    }
    TRY(check_run(program, inputs, input_count));
    return program_run_checked(program, inputs, outputs, NULL);
}

/* The two arrays may be one, so `outputs` is written only after the inputs were read. */
tn_status tn_program_run(tn_program *program, const tn_tensor *const *inputs, int32_t input_count,
                         tn_tensor **outputs, int32_t capacity)
{
    tn_status status = begin_run(program, __func__);
    if (status == TN_OK) {
        status =
            are_given(inputs, input_count, __func__)
                ? named_status(run_for_new_outputs(program, inputs, input_count, outputs, capacity),
                               __func__)
                : failed();
        status = end_run(program, status);
    }
    for (int32_t i = status == TN_OK ? program->graph->outputs.count : 0; outputs && i < capacity;
         i++) {
        outputs[i] = NULL;
    }
    return status;
}

static tn_status check_destination(const tn_program *program, tn_tensor *const *outputs,
                                   int32_t index)
{
    const graph_output *output = &program->graph->outputs.items[index];
    if (output->scales != TN_NO_VALUE) {
        return fail(TN_ERR_READ_ONLY,
                    "it is quantized, and so cannot be written to a tensor of the "
                    "caller's; use tn_program_run");
    }
    TRY(check_operand(program, outputs[index], output->value, output->narrowed));
    if (!tn_tensor_is_writable(outputs[index])) {
        return fail(TN_ERR_READ_ONLY, "expected a writable tensor, got one that is read-only or "
                                      "frozen, or that overlaps itself");
    }
    if (externals_share_storage(&program->constants, outputs[index])) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "it shares its storage with a constant of the program, which must not be "
                    "written to; declare that as state with tn_graph_state");
    }
    return TN_OK;
}

static tn_status check_apart(tn_tensor *const *outputs, int32_t count)
{
    extent_list all = {0};
    tn_status status = extents_of(&all, (const tn_tensor *const *)outputs, count);
    for (int32_t i = 0; i < count && status == TN_OK; i++) {
        int32_t other = extents_find(&all, outputs[i], i);
        if (other != NOT_FOUND) {
            status = fail(TN_ERR_INVALID_ARGUMENT, "output %d: it may overlap output %d", i + 1,
                          other + 1);
        }
    }
    free(all.items);
    return status;
}

static tn_status run_into(tn_program *program, const tn_tensor *const *inputs, int32_t input_count,
                          tn_tensor *const *outputs, int32_t output_count)
{
    int32_t count = program->graph->outputs.count;
    if (output_count != count || (count > 0 && !outputs)) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "expected %d outputs, one for each call of tn_graph_output, got %d", count,
                    outputs ? output_count : 0);
    }
    for (int32_t i = 0; i < count; i++) {
        tn_status status = check_destination(program, outputs, i);
        if (status != TN_OK) {
            error_prefix("output %d", i + 1);
            return status;
        }
    }
    TRY(count > 1 ? check_apart(outputs, count) : TN_OK);
    TRY(check_run(program, inputs, input_count));
    return program_run_checked(program, inputs, NULL, outputs);
}

tn_status tn_program_run_into(tn_program *program, const tn_tensor *const *inputs,
                              int32_t input_count, tn_tensor *const *outputs, int32_t output_count)
{
    TRY(begin_run(program, __func__));
    if (!are_given(inputs, input_count, __func__) ||
        !are_given((const tn_tensor *const *)outputs, output_count, __func__)) {
        return end_run(program, failed());
    }
    return end_run(
        program,
        named_status(run_into(program, inputs, input_count, outputs, output_count), __func__));
}
