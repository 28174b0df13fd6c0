#include "isolate/helper/calls.h"
#include "isolate/helper/declined.h"

#include <stdlib.h>
#include <string.h>

static const callable *get_callable(reader *from, callee_kind kind, const tn_device *device,
                                    int32_t *number)
{
    const custom_op *op = NULL;
    *number = -1;
    if (kind == CALLEE_GROUP) {
        return get_pointer(from);
    }
    if (kind == CALLEE_CUSTOM_OP) {
        return served_custom_op(get_word(from), &op);
    }
    *number = get_int32(from);
    return served_kernel(device->hardware->context.index, (uint64_t)*number);
}

/* `pointers` has room for each operand, and `sources` for each input. */
static void get_operands(reader *from, held_call *self, const tn_operand **pointers,
                         storage **sources)
{
    self->frame.call.inputs = pointers;
    self->frame.call.outputs = pointers + self->frame.call.input_count;
    self->frame.origin = &self->origin;
    self->origin.sources = sources;
    for (int32_t i = 0; i < held_operand_count(self); i++) {
        pointers[i] = get_operand(from, &self->operands[i]);
        if (self->operands[i].flags & OPERAND_KNOWN) {
            sources[self->origin.source_count++] = self->operands[i].storage;
        }
    }
}

held_call *get_call(reader *from, callee_kind kind, tn_device *device)
{
    int32_t number = 0;
    const callable *whom = get_callable(from, kind, device, &number);
    tn_call call = {.op = (tn_op)get_int(from, 0, TN_OP_COUNT - 1), .attrs = core->no_attrs};
    call.input_count = get_count(from);
    call.output_count = get_count(from);
    bool has_attrs = get_has_attrs(from);
    if (!whom || from->failed) {
        give_up();
    }
    size_t count = (size_t)call.input_count + (size_t)call.output_count;
    size_t bytes = sizeof(held_call) + count * (sizeof(held_operand) + 2 * sizeof(void *));
    held_call *self = malloc(bytes + (has_attrs ? sizeof(held_attrs) : 0));
    if (!self) {
        return NULL;
    }
    memset(self, 0, bytes);
    call.attrs = has_attrs ? get_attrs(from, (held_attrs *)((char *)self + bytes)) : call.attrs;
    self->frame.call = call;
    self->frame.device = device;
    self->kind = kind;
    self->number = number;
    self->whom = whom;
    const tn_operand **pointers = (const tn_operand **)(self->operands + count);
    get_operands(from, self, pointers, (storage **)(pointers + count));
    if (from->failed) {
        give_up();
    }
    return self;
}

void held_call_count_writes(const held_call *call)
{
    int32_t input_count = call->frame.call.input_count;
    const bool *writes = call->whom->writes;
    for (int32_t i = 0; i < held_operand_count(call); i++) {
        if (call->operands[i].storage && (i >= input_count || (writes && writes[i]))) {
            core->storage_count_write(call->operands[i].storage);
        }
    }
}

static tn_status run_call(task *asked, held_call *call)
{
    tn_device *device = call->frame.device;
    TRY(device_is_lost(device) ? core->device_check(device) : TN_OK);
    note_call(call->whom->label.text);
    held_call_count_writes(call);
    tn_status status = core->kernel_run(device, &call->whom->kernel, &call->frame);
    if (LIKELY(status == TN_OK) || asked->header.is_awaited) {
        return status;
    }
    asked->kernel = call->number;
    status = status == TN_DECLINED ? run_declined(call) : status;
    return status == TN_OK
               ? TN_OK
               : tn_set_error(status, "%s: %s", call->whom->label.text, tn_last_error());
}

tn_status run_calls(task *asked, held_call *const *calls, int32_t first, int32_t end)
{
    tn_status status = TN_OK;
    uint64_t most_scratch = 0;
    int32_t step = first;
    for (; step < end; step++) {
        scratch_taken = (scratch_count){0};
        if ((status = run_call(asked, calls[step])) != TN_OK) {
            break;
        }
        most_scratch = scratch_taken.bytes > most_scratch ? scratch_taken.bytes : most_scratch;
    }
    put_int(asked->reply, step);
    put_word(asked->reply, most_scratch);
    put_word(asked->reply, scratch_taken.was_refused);
    return status;
}

tn_status serve_call(task *asked, tn_device *device)
{
    callee_kind kind = (callee_kind)get_int(&asked->words, CALLEE_KERNEL, CALLEE_GROUP);
    held_call *call = get_call(&asked->words, kind, device);
    tn_status status = call ? run_calls(asked, &call, 0, 1) : out_of_memory();
    free(call);
    return status;
}

tn_status serve_infer(task *asked)
{
    reader *from = &asked->words;
    const custom_op *op = NULL;
    const callable *whom = served_custom_op(get_word(from), &op);
    held_attrs attrs;
    if (!whom || !get_has_attrs(from)) {
        give_up();
    }
    held_operand held[TN_MAX_CUSTOM_INPUTS] = {0};
    const tn_operand *inputs[TN_MAX_CUSTOM_INPUTS];
    const tn_call call = {.size = sizeof call,
                          .data = op->spec.data,
                          .attrs = get_attrs(from, &attrs),
                          .input_count = op->spec.input_count,
                          .output_count = op->spec.output_count,
                          .inputs = inputs};
    for (int32_t i = 0; i < call.input_count; i++) {
        inputs[i] = get_operand(from, &held[i]);
    }
    tn_output_type types[TN_MAX_OUTPUTS] = {0};
    tn_output_type *outputs[TN_MAX_OUTPUTS];
    for (int32_t i = 0; i < call.output_count; i++) {
        get_copy(from, outputs[i] = &types[i], sizeof types[i]);
    }
    note_call(whom->label.text);
    uint32_t serial = core->this_thread()->error_serial;
    tn_status status = op->spec.infer(&call, outputs);
    for (int32_t i = 0; i < call.output_count; i++) {
        put_int(asked->reply, (int32_t)types[i].dtype);
        put_bytes(asked->reply, &types[i].shape, sizeof types[i].shape);
    }
    return status == TN_OK ? TN_OK : core->plugin_failure(status, serial);
}
