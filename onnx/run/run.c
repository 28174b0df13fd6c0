/* One run of a model: as a program where it has one, and otherwise eagerly. */
#include "../../io/sized.h"
#include "run/inputs.h"
#include "run/record.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct request {
    tn_onnx_model *model;
    const tn_tensor **inputs;
    const tn_tensor *run_number;
    tn_onnx_run_options options;
    tn_tensor **outputs;
} request;

/* A dense tensor that shares its storage with nothing else. */
static tn_tensor *own_output(pass *walk, int32_t index)
{
    tn_tensor *result = model_output(walk, index);
    value *held = pass_value(walk, walk->model->main.outputs.ids[index]);
    if (result && held->is_fresh) {
        held->is_fresh = false;
        return tn_contiguous(result);
    }
    return tn_cast_with(result, tn_tensor_dtype(result), false);
}

static tn_status run_eagerly(const request *run)
{
    const linked_graph *main = &run->model->main;
    pass walk;
    TRY(pass_begin(&walk, run->model, PASS_EAGER));
    walk.options = run->options;
    walk.run_number = run->run_number;
    tn_status status = TN_OK;
    for (int32_t i = 0; status == TN_OK && i < main->inputs.count; i++) {
        const value given = {VALUE_TENSOR, onnx_type_of(tn_tensor_dtype(run->inputs[i])),
                             .on_device = (tn_tensor *)run->inputs[i], .origins = ORIGIN_COMPUTED};
        status = run->inputs[i] ? value_copy(&walk.values[main->inputs.ids[i]], &given) : TN_OK;
    }
    status = status == TN_OK ? run_graph(&walk, main) : status;
    for (int32_t i = 0; status == TN_OK && run->outputs && i < main->outputs.count; i++) {
        run->outputs[i] = own_output(&walk, i);
        status = run->outputs[i] ? TN_OK : failed();
    }
    pass_end(&walk);
    run->model->eager_runs += status == TN_OK;
    return status;
}

/* A program takes neither phantoms nor tensors that are tracked for gradients. */
static bool may_use_programs(const request *run)
{
    bool may = run->model->options.max_programs > 0 &&
               tn_device_plain(run->model->device) == run->model->device;
    for (int32_t i = 0; may && i < run->model->main.inputs.count; i++) {
        may = !tn_tensor_is_phantom(run->inputs[i]);
    }
    return may;
}

static tn_status find_entry(const request *run, kept_program **entry)
{
    tn_onnx_model *model = run->model;
    program_key key = {0};
    bool should_make = false;
    tn_status status = make_key(model, run->inputs, model->steering, &key);
    if (status == TN_OK) {
        *entry = programs_find(&model->programs, key, model->options.max_programs, &should_make);
    }
    free(key.words);
    if (should_make) {
        kept_program *made = record_model(model, run->inputs, &run->options);
        status = programs_add(&model->programs, made);
        *entry = status == TN_OK ? made : NULL;
    }
    /* An eager run may need less memory than recording and compiling do. */
    return status == TN_ERR_OUT_OF_MEMORY ? TN_OK : status;
}

static tn_status run_checked(request *run)
{
    tn_onnx_model *model = run->model;
    if (model->has_random_ops) {
        run->run_number = tn_full(TN_SHAPE_SCALAR, TN_INT((int64_t)model->runs_begun++),
                                  TN_OPTIONS(.device = model->device, .dtype = TN_I64));
        TRY(run->run_number ? TN_OK : failed());
    }
    kept_program *entry = NULL;
    TRY(may_use_programs(run) ? find_entry(run, &entry) : TN_OK);
    tn_status status = TN_OK;
    if (entry && entry->program) {
        status = check_iterations(&run->options, entry->iterations);
        status = status == TN_OK ? replay(model, entry, run->inputs, run->run_number, run->outputs)
                                 : status;
        model->program_runs += status == TN_OK;
    } else {
        status = run_eagerly(run);
    }
    if (entry) {
        programs_give_back(&model->programs, entry);
    }
    return status;
}

static tn_status check_request(request *run, int32_t capacity, const tn_onnx_run_options *options)
{
    if (!run->model) {
        note_null_handle("tn_onnx_run");
        return failed();
    }
    if (!run->model->device) {
        return fail(TN_ERR_INVALID_ARGUMENT, "a model from tn_onnx_inspect cannot be run");
    }
    int32_t needed = run->model->main.outputs.count;
    if (capacity < needed || (needed > 0 && !run->outputs)) {
        return fail(TN_ERR_INVALID_ARGUMENT, "the model has %d outputs, but there is room for %d",
                    needed, run->outputs ? capacity : 0);
    }
    TRY(read_sized(&run->options, sizeof run->options, options, "options"));
    if (run->options.max_iterations < 0) {
        return fail(TN_ERR_INVALID_ARGUMENT, "max_iterations: expected 0 or more, got %" PRId64,
                    run->options.max_iterations);
    }
    run->inputs = calloc((size_t)run->model->main.inputs.count + 1, sizeof(void *));
    return run->inputs ? TN_OK : out_of_memory();
}

/* A run that succeeds leaves the thread's last error as it was, whatever it has tried in vain. */
typedef struct earlier_error {
    tn_status status;
    char text[2048];
} earlier_error;

static void note_error(earlier_error *earlier)
{
    if ((earlier->status = tn_last_status()) != TN_OK) {
        snprintf(earlier->text, sizeof earlier->text, "%s", tn_last_error());
    }
}

static void restore_error(const earlier_error *earlier)
{
    if (earlier->status == TN_OK) {
        tn_clear_error();
    } else {
        (void)tn_set_error(earlier->status, "%s", earlier->text);
    }
}

tn_status tn_onnx_run(tn_onnx_model *model, const tn_named_tensor *inputs, int32_t input_count,
                      tn_tensor **outputs, int32_t capacity, const tn_onnx_run_options *options)
{
    for (int32_t i = 0; outputs && i < capacity; i++) {
        outputs[i] = NULL;
    }
    request run = {.model = model, .outputs = outputs};
    TRY(check_request(&run, capacity, options));
    earlier_error earlier;
    note_error(&earlier);
    tn_scope *scope = tn_scope_begin();
    tn_status status = scope ? order_inputs(model, inputs, input_count, run.inputs) : failed();
    status = status == TN_OK ? run_checked(&run) : status;
    for (int32_t i = 0; outputs && i < model->main.outputs.count; i++) {
        outputs[i] = status == TN_OK ? tn_escape(outputs[i]) : NULL;
    }
    if (scope) {
        tn_scope_end(scope);
    }
    free(run.inputs);
    if (status == TN_OK) {
        restore_error(&earlier);
    }
    return status;
}
