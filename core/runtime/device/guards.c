/* Guards take the place of a device's kernels in its table, so that they cost nothing when off. */
#include "base/error.h"
#include "base/op_table.h"
#include "runtime/device/device.h"
#include "runtime/device/kernels.h"
#include "runtime/memory/transfer.h"

#include <stdlib.h>
#include <string.h>
#include <tenon/invoke.h>

/* The margin is a whole number of elements of every dtype, and keeps an output aligned. */
enum { MARGIN = 768, POISON = 0xa5 };

static size_t bytes_of(const tn_operand *output)
{
    return tn_dtype_bytes(output->dtype, output->count);
}

/* `image` is host memory for an output and its margins. */
static tn_status guard_output(kernel_call *frame, const tn_operand *real, tn_operand *guarded,
                              uint8_t *image)
{
    size_t total = MARGIN + bytes_of(real) + MARGIN;
    *guarded = *real;
    guarded->offset = MARGIN * 8 / real->bits;
    TRY(device_scratch(&frame->call, total, &guarded->buffer));
    memset(image, POISON, total);
    return transfer_upload((device_address){frame->device, guarded->buffer, 0}, image, total);
}

/* Checks the margins, and moves the result to where the caller expects it. */
static tn_status deliver_output(tn_device *device, const tn_operand *real,
                                const tn_operand *guarded, uint8_t *image)
{
    size_t bytes = bytes_of(real);
    TRY(transfer_download(image, (device_address){device, guarded->buffer, 0},
                          MARGIN + bytes + MARGIN));
    const uint8_t *result = image + MARGIN;
    for (size_t distance = 1; distance <= MARGIN; distance++) {
        bool after = result[bytes + distance - 1] != POISON;
        if (after || *(result - distance) != POISON) {
            return fail(
                TN_ERR_PLUGIN, "%s: the kernel wrote to byte %zu %s its output of %zu bytes",
                after ? "overrun" : "underrun", distance, after ? "after" : "before", bytes);
        }
    }
    size_t offset = (size_t)real->offset * (size_t)real->bits / 8;
    return transfer_upload((device_address){device, real->buffer, offset}, result, bytes);
}

static tn_status run_through(kernel_call *frame, uint8_t *image)
{
    tn_call *call = &frame->call;
    const kernel *self = call->data;
    int32_t count = call->output_count;
    tn_operand guarded[TN_MAX_OUTPUTS];
    const tn_operand *const *real = call->outputs, *outputs[TN_MAX_OUTPUTS];
    for (int32_t i = 0; i < count; i++) {
        TRY(guard_output(frame, real[i], &guarded[i], image));
        outputs[i] = &guarded[i];
    }
    call->data = self->unguarded_data;
    call->outputs = outputs;
    tn_status status = self->unguarded(call);
    call->data = self;
    call->outputs = real;
    for (int32_t i = 0; i < count && status == TN_OK; i++) {
        status = deliver_output(frame->device, real[i], &guarded[i], image);
    }
    return status;
}

static tn_status run_guarded(const tn_call *call)
{
    size_t bytes = MARGIN + MARGIN;
    for (int32_t i = 0; i < call->output_count; i++) {
        bytes += bytes_of(call->outputs[i]);
    }
    uint8_t *image = malloc(bytes);
    tn_status status =
        image ? run_through((kernel_call *)call, image)
              : fail(TN_ERR_OUT_OF_MEMORY, "no host memory is left to guard %zu bytes", bytes);
    free(image);
    return status;
}

static void set_guard(kernel *each, bool on)
{
    if (on && !each->unguarded) {
        each->unguarded = each->function;
        each->unguarded_data = each->data;
        each->function = run_guarded;
        each->data = each;
    } else if (!on && each->unguarded) {
        each->function = each->unguarded;
        each->data = each->unguarded_data;
        each->unguarded = NULL;
    }
}

tn_status tn_device_set_guards(tn_device *device, bool on)
{
    if (!device) {
        return null_handle(__func__);
    }
    for (tn_op op = TN_OP_NONE; op < TN_OP_COUNT; op++) {
        /* An op that writes in place does so among elements that must stay. */
        kernel *each = op_has(op, OP_WRITES) ? NULL : device->hardware->kernels.by_op[op];
        for (; each; each = each->next) {
            set_guard(each, on);
        }
    }
    return TN_OK;
}
