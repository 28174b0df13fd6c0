/* Guards take the place of a device's kernels in its table, so that they cost nothing when off. */
#include "base/error.h"
#include "runtime/device.h"
#include "runtime/transfer.h"

#include <stdlib.h>
#include <string.h>
#include <tenon/invoke.h>

/* The margin is a whole number of elements of every dtype, and keeps an output aligned. */
enum { MARGIN = 768, POISON = 0xa5 };

typedef struct guarded_output {
    tn_operand operand;
    size_t bytes;   /* between the margins */
    uint8_t *image; /* of the whole buffer, in host memory */
} guarded_output;

static tn_status guard_output(kernel_call *frame, const tn_operand *real, guarded_output *guarded)
{
    guarded->operand = *real;
    guarded->operand.offset = MARGIN * 8 / real->bits;
    guarded->bytes = tn_dtype_bytes(real->dtype, real->count);
    size_t total = MARGIN + guarded->bytes + MARGIN;
    TRY(device_scratch(&frame->call, total, &guarded->operand.buffer));
    guarded->image = malloc(total);
    if (!guarded->image) {
        return fail(TN_ERR_OUT_OF_MEMORY, "no host memory is left to guard %zu bytes", total);
    }
    memset(guarded->image, POISON, total);
    return transfer_upload((device_address){frame->device, guarded->operand.buffer, 0},
                           guarded->image, total);
}

/* Checks the margins, and moves the result to where the caller expects it. */
static tn_status deliver_output(tn_device *device, const tn_operand *real,
                                const guarded_output *guarded)
{
    TRY(transfer_download(guarded->image, (device_address){device, guarded->operand.buffer, 0},
                          MARGIN + guarded->bytes + MARGIN));
    const uint8_t *result = guarded->image + MARGIN;
    for (size_t distance = 1; distance <= MARGIN; distance++) {
        bool after = result[guarded->bytes + distance - 1] != POISON;
        if (after || *(result - distance) != POISON) {
            return fail(TN_ERR_PLUGIN,
                        "%s: the kernel wrote to byte %zu %s its output of %zu bytes",
                        after ? "overrun" : "underrun", distance, after ? "after" : "before",
                        guarded->bytes);
        }
    }
    size_t offset = (size_t)real->offset * (size_t)real->bits / 8;
    return transfer_upload((device_address){device, real->buffer, offset}, result, guarded->bytes);
}

static tn_status run_guarded(const tn_call *call)
{
    kernel_call *frame = (kernel_call *)call;
    const kernel *self = call->data;
    const tn_operand *const *real = call->outputs, *outputs[TN_MAX_OUTPUTS];
    guarded_output guarded[TN_MAX_OUTPUTS] = {0};
    tn_status status = TN_OK;
    for (int32_t i = 0; i < call->output_count && status == TN_OK; i++) {
        status = guard_output(frame, real[i], &guarded[i]);
        outputs[i] = &guarded[i].operand;
    }
    if (status == TN_OK) {
        frame->call.data = self->unguarded_data;
        frame->call.outputs = outputs;
        status = self->unguarded(call);
        frame->call.outputs = real;
    }
    for (int32_t i = 0; i < TN_MAX_OUTPUTS; i++) {
        if (status == TN_OK && guarded[i].image) {
            status = deliver_output(frame->device, real[i], &guarded[i]);
        }
        free(guarded[i].image);
    }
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
        /* assign writes in place, among elements that must stay. */
        kernel *each = op == TN_OP_ASSIGN ? NULL : device->plain->kernels.by_op[op];
        for (; each; each = each->next) {
            set_guard(each, on);
        }
    }
    return TN_OK;
}
