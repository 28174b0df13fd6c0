#include "tensor/copy/staging.h"
#include "base/error.h"
#include "base/layout.h"
#include "base/types/elements.h"
#include "runtime/device/device.h"
#include "runtime/memory/transfer.h"

#include <stdlib.h>

/* A read downloads the gaps between its elements too, if they are few or small. */
enum { WASTE_FACTOR = 16, WASTE_ALLOWED = 64 << 10 };

/* A piece may start a few packed elements early, to start on a byte. */
#define PIECE_BYTES (STAGING_BYTES - 8)

typedef struct job {
    tn_device *device;
    void *staging;
} job;

/* Each moves a piece, or halves it until it can. */
typedef tn_status piece_fn(const job *work, const tn_operand *to, const tn_operand *from);

static tn_status in_halves(const job *work, const tn_operand *to, const tn_operand *from,
                           int32_t axis, piece_fn *move)
{
    int64_t cuts[] = {0, to->dims[axis] / 2, to->dims[axis]};
    for (int half = 0; half < 2; half++) {
        tn_operand out = *to;
        tn_operand in = *from;
        layout_narrow(&out, axis, cuts[half], cuts[half + 1] - cuts[half], 1);
        layout_narrow(&in, axis, cuts[half], cuts[half + 1] - cuts[half], 1);
        TRY(move(work, &out, &in));
    }
    return TN_OK;
}

/* The axis, of those with several elements, that has the longest stride. */
static int32_t widest_axis(const tn_operand *view)
{
    int32_t widest = 0;
    for (int32_t axis = 1; axis < view->rank; axis++) {
        if (view->dims[axis] > 1 && (view->dims[widest] == 1 ||
                                     llabs(view->strides[axis]) > llabs(view->strides[widest]))) {
            widest = axis;
        }
    }
    return widest;
}

/* Makes `view` describe a copy of its span in the staging memory, and gives that span. */
static byte_range mirror(const job *work, tn_operand *view)
{
    byte_range span = layout_span(view);
    size_t first = span.start * 8 / (size_t)view->bits;
    first -= view->bits < 8 ? first % 4 : 0;
    size_t start = first * (size_t)view->bits / 8;
    view->buffer = work->staging;
    view->offset -= (int64_t)first;
    return (byte_range){start, span.start + span.bytes - start};
}

static tn_status read_piece(const job *work, const tn_operand *in_memory, const tn_operand *view)
{
    size_t spanned = layout_span(view).bytes;
    if (spanned > PIECE_BYTES ||
        (spanned > WASTE_ALLOWED &&
         spanned / WASTE_FACTOR > tn_dtype_bytes(view->dtype, view->count))) {
        return in_halves(work, in_memory, view, widest_axis(view), read_piece);
    }
    tn_operand copy = *view;
    byte_range span = mirror(work, &copy);
    TRY(transfer_download(work->staging, (device_address){work->device, view->buffer, span.start},
                          span.bytes));
    elements_copy(in_memory, &copy);
    return TN_OK;
}

static tn_status write_piece(const job *work, const tn_operand *view, const tn_operand *in_memory)
{
    size_t bytes = tn_dtype_bytes(view->dtype, view->count);
    bool gapless = view->bits < 8 ? layout_is_dense(view) : layout_span(view).bytes == bytes;
    if (!gapless || bytes > PIECE_BYTES) {
        return in_halves(work, view, in_memory, widest_axis(view), write_piece);
    }
    tn_operand copy = *view;
    byte_range span = mirror(work, &copy);
    device_address place = {work->device, view->buffer, span.start};
    if (view->bits < 8) { /* its first and last bytes may hold its neighbours too */
        TRY(transfer_download(work->staging, place, span.bytes));
    }
    elements_copy(&copy, in_memory);
    return transfer_upload(place, work->staging, span.bytes);
}

static tn_status copy_piece(const job *work, const tn_operand *to, const tn_operand *from)
{
    if (tn_dtype_bytes(to->dtype, to->count) > PIECE_BYTES) {
        return in_halves(work, to, from, widest_axis(to), copy_piece);
    }
    tn_operand in_memory;
    layout_init(&in_memory, to->dtype, to->rank, to->dims);
    in_memory.buffer = work->staging;
    TRY(staged_read(work->device, &in_memory, from));
    return staged_write(work->device, to, &in_memory);
}

static tn_status run(tn_device *device, const tn_operand *to, const tn_operand *from, size_t bytes,
                     piece_fn *move)
{
    if (device_has_host_memory(device)) {
        TRY(tn_device_sync(device));
        elements_copy(to, from);
        return TN_OK;
    }
    job work = {device, staging_new((bytes < PIECE_BYTES ? bytes : PIECE_BYTES) + 8)};
    tn_status status = work.staging ? move(&work, to, from) : failed();
    free(work.staging);
    return status;
}

tn_status staged_read(tn_device *device, const tn_operand *in_memory, const tn_operand *view)
{
    return view->count ? run(device, in_memory, view, layout_span(view).bytes, read_piece) : TN_OK;
}

tn_status staged_write(tn_device *device, const tn_operand *view, const tn_operand *in_memory)
{
    size_t bytes = tn_dtype_bytes(view->dtype, view->count);
    return bytes ? run(device, view, in_memory, bytes, write_piece) : TN_OK;
}

tn_status staged_copy(tn_device *device, const tn_operand *to, const tn_operand *from)
{
    size_t bytes = tn_dtype_bytes(to->dtype, to->count);
    return bytes ? run(device, to, from, bytes, copy_piece) : TN_OK;
}
