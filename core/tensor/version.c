#include "tensor/version.h"
#include "base/layout.h"
#include "tensor/copy/read_write.h"
#include "tensor/order.h"
#include "tensor/quantized.h"

#include <stdlib.h>
#include <string.h>

uint64_t tensor_version(const tn_tensor *tensor)
{
    const quantized *parts = quantized_of(tensor);
    return parts ? tensor_version(parts->bytes) + tensor_version(parts->scales)
                 : storage_version(tensor->storage);
}

static bool has_writers(const tn_tensor *tensor)
{
    const quantized *parts = quantized_of(tensor);
    return parts ? has_writers(parts->bytes) || has_writers(parts->scales)
                 : storage_has_writers(tensor->storage);
}

/* One-to-one in each argument, so a change to a single word always changes the checksum. */
static uint64_t mix(uint64_t state, uint64_t word)
{
    state = (state ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    state = (state ^ state >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return state ^ state >> 29;
}

/* Several lanes keep the multiplier busy. */
enum { LANES = 8, BLOCK_BYTES = LANES * sizeof(uint64_t) };

static void mix_block(uint64_t lanes[LANES], const char *block)
{
    for (size_t i = 0; i < LANES; i++) {
        uint64_t word = 0;
        memcpy(&word, block + i * sizeof word, sizeof word);
        lanes[i] = mix(lanes[i], word);
    }
}

static void add_bytes(uint64_t *checksum, const char *data, size_t bytes)
{
    uint64_t lanes[LANES] = {0};
    for (; bytes >= BLOCK_BYTES; data += BLOCK_BYTES, bytes -= BLOCK_BYTES) {
        mix_block(lanes, data);
    }
    char last[BLOCK_BYTES] = {0};
    mix_block(lanes, memcpy(last, data, bytes));
    for (size_t i = 0; i < LANES; i++) {
        *checksum = mix(*checksum, lanes[i]);
    }
}

/* The most that is read at a time. */
enum { PIECE_BYTES = 4 << 20 };

/* Halves the view until its parts fit `room`, and reads each into that. */
static tn_status add_pieces(uint64_t *checksum, tn_device *device, const tn_operand *view,
                            char *room)
{
    size_t bytes = tn_dtype_bytes(view->dtype, view->count);
    if (bytes <= PIECE_BYTES) {
        TRY(view_read(device, view, room));
        add_bytes(checksum, room, bytes);
        return TN_OK;
    }
    int32_t axis = 0;
    while (view->dims[axis] == 1) {
        axis++;
    }
    int64_t half = view->dims[axis] / 2;
    tn_operand first = *view;
    tn_operand second = *view;
    layout_narrow(&first, axis, 0, half, 1);
    layout_narrow(&second, axis, half, view->dims[axis] - half, 1);
    TRY(add_pieces(checksum, device, &first, room));
    return add_pieces(checksum, device, &second, room);
}

static tn_status add_tensor(uint64_t *checksum, const tn_tensor *tensor)
{
    const quantized *parts = quantized_of(tensor);
    if (parts) {
        TRY(add_tensor(checksum, parts->bytes));
        return add_tensor(checksum, parts->scales);
    }
    tn_operand view = tensor->view;
    if (tensor->phantom || view.count == 0) {
        return TN_OK;
    }
    TRY(tensor_await_read(tensor));
    layout_drop_repeats(&view);
    byte_range span = layout_span(&view);
    size_t bytes = tn_dtype_bytes(view.dtype, view.count);
    if (span.bytes <= bytes) { /* it has no gaps to leave out, and may repeat elements */
        if (device_has_host_memory(tensor->device)) {
            TRY(tn_device_sync(tensor->device));
            add_bytes(checksum, (const char *)view.buffer + span.start, span.bytes);
            return TN_OK;
        }
        bytes = span.bytes;
        layout_init_flat(&view, TN_U8, (int64_t)bytes);
        view.buffer = tensor->view.buffer;
        view.offset = (int64_t)span.start;
    }
    char *room = malloc(bytes < PIECE_BYTES ? bytes : PIECE_BYTES);
    tn_status status =
        room ? add_pieces(checksum, tensor->device, &view, room)
             : fail(TN_ERR_OUT_OF_MEMORY, "no host memory is left to check for writes");
    free(room);
    return status;
}

tn_status tensor_take_stamp(const tn_tensor *tensor, tensor_stamp *stamp)
{
    *stamp = (tensor_stamp){.version = tensor_version(tensor), .has_checksum = has_writers(tensor)};
    return stamp->has_checksum ? add_tensor(&stamp->checksum, tensor) : TN_OK;
}

tn_status tensor_compare_stamp(const tn_tensor *tensor, const tensor_stamp *stamp, bool *written)
{
    *written = tensor_version(tensor) != stamp->version;
    if (!*written && stamp->has_checksum) {
        uint64_t checksum = 0;
        TRY(add_tensor(&checksum, tensor));
        *written = checksum != stamp->checksum;
    }
    return TN_OK;
}
