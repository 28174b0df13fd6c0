#include "ops/run/copying/slices.h"
#include "base/layout.h"
#include "base/types/elements.h"
#include "tensor/copy/copy.h"
#include "tensor/copy/read_write.h"

#include <stdlib.h>

static int64_t place_of(const slices *side, int64_t i)
{
    return side->at ? side->at[i] : i;
}

/* Without a device, the buffers are addresses in host memory. */
static tn_status copy_runs(tn_device *device, const slices *to, const slices *from, int32_t axis,
                           int64_t count)
{
    for (int64_t first = 0, run = 1; first < count; first += run, run = 1) {
        while (first + run < count && place_of(to, first + run) == place_of(to, first) + run &&
               place_of(from, first + run) == place_of(from, first) + run) {
            run++;
        }
        tn_operand out = to->view;
        tn_operand in = from->view;
        layout_narrow(&out, axis, place_of(to, first), run, 1);
        layout_narrow(&in, axis, place_of(from, first), run, 1);
        if (device) {
            TRY(view_copy(device, &out, &in));
        } else {
            elements_copy(&out, &in);
        }
    }
    return TN_OK;
}

tn_status slices_copy(tn_device *device, const slices *to, const slices *from, int32_t axis,
                      int64_t count)
{
    return copy_runs(device, to, from, axis, count);
}

/* Starting a copy costs about as much as moving COPY_COST elements. A few copies are cheap anyway.
 */
/* Whether so many copies would cost more than moving `elements` to the host and back. */
static bool slices_are_too_small(int64_t elements, int64_t count)
{
    enum { FEW = 256, COPY_COST = 1024, COST_OF_A_FEW = 32 };
    return elements / (count > FEW ? COPY_COST : COST_OF_A_FEW) < count;
}

/* Makes `side` a row-major block of host memory, which the caller frees. */
static tn_status mirror(tn_device *device, slices *side, bool reads)
{
    const tn_operand there = side->view;
    layout_init(&side->view, there.dtype, there.rank, there.dims);
    size_t bytes = tn_dtype_bytes(there.dtype, there.count);
    side->view.buffer = bytes < PTRDIFF_MAX ? malloc(bytes) : NULL;
    if (!side->view.buffer) {
        return fail(TN_ERR_OUT_OF_MEMORY, "no host memory is left to pick elements by index");
    }
    return reads ? view_read(device, &there, side->view.buffer) : TN_OK;
}

tn_status slices_move(tn_device *device, const slices *to, const slices *from, int32_t axis,
                      int64_t count)
{
    if (device_has_host_memory(device)) {
        TRY(tn_device_sync(device));
        return copy_runs(NULL, to, from, axis, count);
    }
    if (!slices_are_too_small(to->view.count > from->view.count ? to->view.count : from->view.count,
                              count)) {
        return copy_runs(device, to, from, axis, count);
    }
    slices out = *to;
    slices in = *from;
    out.view.buffer = NULL;
    tn_status status = mirror(device, &in, true);
    if (status == TN_OK) {
        out = *to;
        status = mirror(device, &out, to->at != NULL);
    }
    status = status == TN_OK ? copy_runs(NULL, &out, &in, axis, count) : status;
    status = status == TN_OK ? view_write(device, &to->view, out.view.buffer) : status;
    free(out.view.buffer);
    free(in.view.buffer);
    return status;
}
