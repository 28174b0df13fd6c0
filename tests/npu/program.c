#include "program.h"
#include "blob.h"
#include "buffers.h"
#include "promises.h"

#include <stdlib.h>
#include <string.h>

/* It never reads the core's constants again, and keeps their places only to see that they stay. */
typedef struct program {
    blob *code;
    atomic_long last_launch;
    tn_operand inputs[];
} program;

/* It takes the blob, even if it fails. */
static tn_status program_new(instance *npu, blob *code, const tn_subgraph *group, void **compiled)
{
    program *self = calloc(1, sizeof *self + (size_t)group->input_count * sizeof(tn_operand));
    if (!self) {
        free(code);
        return out_of_memory();
    }
    self->code = code;
    for (int32_t i = 0; i < group->input_count; i++) {
        memcpy(&self->inputs[i], group->values[i]->layout, offsetof(tn_operand, dims));
    }
    npu->state.programs++;
    *compiled = self;
    return TN_OK;
}

tn_status program_compile(const tn_context *at, const tn_subgraph *group, void **compiled)
{
    instance *npu = at->instance;
    npu_fault fault = npu->state.fault;
    TRY(check_group(npu, group));
    if (fault == NPU_DECLINES || (fault == NPU_DECLINES_GROUPS && group->node_count > 1)) {
        return TN_DECLINED;
    }
    if (fault == NPU_FAILS_TO_COMPILE) {
        return host->fail(TN_ERR_PLUGIN, "the compiler has crashed");
    }
    blob *code = NULL;
    TRY(blob_compile(npu, group, &code));
    wait_microseconds(npu->state.compile_us);
    npu->state.compiles++;
    npu->state.compiled_nodes += group->node_count;
    host->log(npu->backend, TN_LOG_DEBUG, "compiled %d nodes", group->node_count);
    return program_new(npu, code, group, compiled);
}

void program_release(const tn_context *at, void *compiled)
{
    instance *npu = at->instance;
    program *self = compiled;
    if (self->last_launch > npu->state.synced_launches) {
        broken_promise(npu, "the core syncs before it releases a group");
    }
    for (int32_t i = 0; i < self->code->input_count; i++) {
        if (self->inputs[i].buffer && !operand_find(npu, &self->inputs[i])) {
            broken_promise(npu, "a constant stays until its group is released");
        }
    }
    npu->state.programs--;
    free(self->code);
    free(self);
}

tn_status program_save(const tn_context *at, void *compiled, tn_write_fn write, void *sink)
{
    instance *npu = at->instance;
    const blob *code = ((const program *)compiled)->code;
    TRY(write(sink, code, code->code_bytes));
    if (npu->state.fault == NPU_FAILS_TO_SAVE) {
        return host->fail(TN_ERR_PLUGIN, "the constants cannot be exported");
    }
    TRY(write(sink, (const char *)code + code->code_bytes, code->bytes - code->code_bytes));
    npu->state.saves++;
    return TN_OK;
}

tn_status program_load(const tn_context *at, const tn_subgraph *group, const void *bytes,
                       size_t count, void **compiled)
{
    instance *npu = at->instance;
    TRY(check_group(npu, group));
    if (npu->state.fault == NPU_FAILS_TO_LOAD) {
        return host->fail(TN_ERR_PLUGIN, "the firmware refuses this code");
    }
    blob *code = count >= sizeof *code ? malloc(count) : NULL;
    if (!code) {
        return count >= sizeof *code ? out_of_memory() : broken_promise(npu, "a blob is whole");
    }
    memcpy(code, bytes, count);
    if (code->bytes != count || !blob_is_of(npu, code, group)) {
        free(code);
        return broken_promise(npu, "load is given what save wrote for an equal group");
    }
    npu->state.loads++;
    host->log(npu->backend, TN_LOG_DEBUG, "loaded %d nodes", group->node_count);
    return program_new(npu, code, group, compiled);
}

static const tn_operand *operand_of(const tn_call *call, int32_t index)
{
    return index < call->input_count ? call->inputs[index]
                                     : call->outputs[index - call->input_count];
}

static tn_status find_operands(instance *npu, const tn_call *call, char **places)
{
    const program *self = call->data;
    const slot *slots = blob_slots(self->code);
    for (int32_t i = 0; i < call->input_count + call->output_count; i++) {
        const tn_operand *operand = operand_of(call, i);
        PROMISED(npu, operand && !operand->immediate && layout_is_dense(operand));
        PROMISED(npu, operand->dtype == slots[i].dtype && operand->count == slots[i].count);
        PROMISED(npu, places[i] = operand_find(npu, operand));
        PROMISED(npu,
                 slots[i].role != TN_VALUE_CONSTANT || (operand->buffer == self->inputs[i].buffer &&
                                                        operand->offset == self->inputs[i].offset));
        for (int32_t k = 0; k < i; k++) {
            bool overlap = (uintptr_t)places[i] < (uintptr_t)places[k] + slots[k].bytes &&
                           (uintptr_t)places[k] < (uintptr_t)places[i] + slots[i].bytes;
            PROMISED(npu, !overlap || !(slots[i].is_written || slots[k].is_written));
        }
    }
    return TN_OK;
}

/* The workspace starts as NaNs, so that a read of what was never written shows. */
static tn_status find_own_values(instance *npu, const tn_call *call, char **places)
{
    const blob *code = ((const program *)call->data)->code;
    char *workspace = NULL;
    if (code->workspace_bytes > 0) {
        void *scratch = NULL;
        TRY(host->scratch(call, code->workspace_bytes, &scratch));
        PROMISED(npu, workspace = memory_find(npu, scratch, 0, code->workspace_bytes));
        memset(workspace, 0xff, code->workspace_bytes);
    }
    for (int32_t i = 0; i < code->slot_count; i++) {
        const slot *value = &blob_slots(code)[i];
        if (value->role == TN_VALUE_CONSTANT || value->role == TN_VALUE_INTERNAL) {
            places[i] =
                (value->role == TN_VALUE_CONSTANT ? (char *)code : workspace) + value->offset;
        }
    }
    return TN_OK;
}

static tn_status launch(instance *npu, const tn_call *call, char **places, array *arrays)
{
    program *self = (program *)call->data;
    const blob *code = self->code;
    PROMISED(npu, call->input_count == code->input_count);
    PROMISED(npu, call->output_count == code->output_count);
    TRY(find_operands(npu, call, places));
    TRY(find_own_values(npu, call, places));
    self->last_launch = ++npu->state.launches;
    host->log(npu->backend, TN_LOG_DEBUG, "launched %d nodes", code->instruction_count);
    wait_microseconds(npu->state.launch_us);
    for (int32_t i = 0; i < code->instruction_count; i++) {
        operation next = blob_operation(code, i, places, arrays);
        next.sums_in_f16 = npu->is_narrow && next.dtype == TN_F16;
        TRY(rule_of(next.op)->run(&next));
    }
    return TN_OK;
}

tn_status program_run(const tn_call *call)
{
    instance *npu = call->context->instance;
    const blob *code = ((const program *)call->data)->code;
    if (npu->state.fault == NPU_DECLINES_TO_RUN) {
        return TN_DECLINED;
    }
    char **places = calloc((size_t)code->slot_count, sizeof *places);
    array *arrays = calloc((size_t)code->most_inputs + 1, sizeof *arrays);
    tn_status status = places && arrays ? launch(npu, call, places, arrays) : out_of_memory();
    free(places);
    free(arrays);
    return status;
}
