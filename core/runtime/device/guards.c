/* Guards take the place of a device's kernels in its table, so that they cost nothing when off. */
#include "base/error.h"
#include "base/op_table.h"
#include "runtime/device/device.h"
#include "runtime/device/kernels.h"
#include "runtime/memory/transfer.h"

#include <stdlib.h>
#include <string.h>
#include <tenon/invoke.h>

/* The margin is a whole number of elements of every dtype, and keeps an output aligned. Bytes of
 * ALL_ONES are a NaN in every float that has one, so they survive even a product with 0. */
enum { MARGIN = 768, MARKER = 0xa5, ALL_ONES = 0xff, MOST_SCRATCH = 16 };

/* The origin that a guarded kernel's call has in place of its own. */
typedef struct guard {
    call_origin origin;
    call_origin *outer;
    kernel_call *frame;
    int32_t scratch_count;
    device_address scratch_ends[MOST_SCRATCH];
} guard;

static size_t bytes_of(const tn_operand *output)
{
    return tn_dtype_bytes(output->dtype, output->count);
}

static tn_status fill(device_address at, int value, size_t bytes)
{
    uint8_t *image = staging_new(bytes);
    if (!image) {
        return failed();
    }
    size_t piece = bytes < STAGING_BYTES ? bytes : STAGING_BYTES;
    memset(image, value, piece);
    tn_status status = TN_OK;
    for (; bytes > 0 && status == TN_OK; at.offset += piece, bytes -= piece) {
        piece = piece < bytes ? piece : bytes;
        status = transfer_upload(at, image, piece);
    }
    free(image);
    return status;
}

/* A scratch buffer is known by its handle alone, so it can have a margin only at its end. */
static tn_status guard_scratch(call_origin *origin, size_t bytes, void **buffer)
{
    guard *self = (guard *)origin;
    self->frame->origin = self->outer;
    tn_status status = device_scratch(&self->frame->call, bytes + MARGIN, buffer);
    self->frame->origin = origin;
    TRY(status);
    device_address end = {self->frame->device, *buffer, bytes};
    if (self->scratch_count < MOST_SCRATCH) {
        self->scratch_ends[self->scratch_count++] = end;
    }
    TRY(fill((device_address){end.device, *buffer, 0}, ALL_ONES, bytes));
    return fill(end, MARKER, MARGIN);
}

static tn_status check_scratch(device_address end)
{
    uint8_t margin[MARGIN];
    TRY(transfer_download(margin, end, MARGIN));
    for (size_t i = 0; i < MARGIN; i++) {
        if (margin[i] != MARKER) {
            return fail(TN_ERR_PLUGIN,
                        "overrun: the kernel wrote to byte %zu after its scratch of %zu bytes",
                        i + 1, end.offset);
        }
    }
    return TN_OK;
}

static tn_status run_own(kernel_call *frame)
{
    const kernel *self = frame->call.data;
    frame->call.data = self->unguarded_data;
    tn_status status = self->unguarded(&frame->call);
    frame->call.data = self;
    if (status != TN_DECLINED) {
        frame->device->hardware->routes.guarded[frame->call.op]++;
    }
    return status;
}

static tn_status run_with_guarded_scratch(kernel_call *frame)
{
    guard self = {.outer = frame->origin, .frame = frame};
    if (self.outer && self.outer->list_sources) {
        self.outer->list_sources(self.outer);
    }
    self.origin = self.outer ? *self.outer : (call_origin){0};
    self.origin.list_sources = NULL;
    self.origin.scratch = guard_scratch;
    frame->origin = &self.origin;
    tn_status status = run_own(frame);
    frame->origin = self.outer;
    for (int32_t i = 0; i < self.scratch_count && status == TN_OK; i++) {
        status = check_scratch(self.scratch_ends[i]);
    }
    return status;
}

/* `image` is host memory for an output and its margins. */
static tn_status guard_output(kernel_call *frame, const tn_operand *real, tn_operand *guarded,
                              uint8_t *image)
{
    size_t total = MARGIN + bytes_of(real) + MARGIN;
    *guarded = *real;
    guarded->offset = MARGIN * 8 / real->bits;
    TRY(device_scratch(&frame->call, total, &guarded->buffer));
    memset(image, MARKER, total);
    if (tn_dtype_kind(real->dtype) == TN_KIND_FLOAT) {
        memset(image + MARGIN, ALL_ONES, bytes_of(real));
    }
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
        bool after = result[bytes + distance - 1] != MARKER;
        if (after || *(result - distance) != MARKER) {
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
    int32_t count = call->output_count;
    tn_operand guarded[TN_MAX_OUTPUTS];
    const tn_operand *const *real = call->outputs, *outputs[TN_MAX_OUTPUTS];
    for (int32_t i = 0; i < count; i++) {
        TRY(guard_output(frame, real[i], &guarded[i], image));
        outputs[i] = &guarded[i];
    }
    call->outputs = outputs;
    tn_status status = run_with_guarded_scratch(frame);
    call->outputs = real;
    for (int32_t i = 0; i < count && status == TN_OK; i++) {
        status = deliver_output(frame->device, real[i], &guarded[i], image);
    }
    return status;
}

static tn_status run_guarded(const tn_call *call)
{
    /* An op that writes in place does so among elements that must stay. */
    if (op_has(call->op, OP_WRITES)) {
        return run_with_guarded_scratch((kernel_call *)call);
    }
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

/* A program that was compiled under guards goes on calling them, so the plugin's function stays. */
static void set_guard(kernel *each, bool on)
{
    if (on && each->function != run_guarded) {
        each->unguarded = each->function;
        each->unguarded_data = each->data;
        each->function = run_guarded;
        each->data = each;
    } else if (!on && each->function == run_guarded) {
        each->function = each->unguarded;
        each->data = each->unguarded_data;
    }
}

tn_status tn_device_set_guards(tn_device *device, bool on)
{
    if (!device) {
        return null_handle(__func__);
    }
    for (tn_op op = TN_OP_NONE; op < TN_OP_COUNT; op++) {
        for (kernel *each = device->hardware->kernels.by_op[op]; each; each = each->next) {
            set_guard(each, on);
        }
    }
    return TN_OK;
}
