#include "ops/run/indices.h"
#include "base/elements.h"
#include "base/scalar.h"
#include "ops/run/route.h"
#include "tensor/copy/read_write.h"

#include <inttypes.h>
#include <stdlib.h>
#include <tenon/ops.h>

tn_status indices_check_dtype(const op_request *request)
{
    return named_status(tn_dtype_check_kind(input_view(request, 1)->dtype, TN_KIND_INT),
                        "the indices");
}

/* Widens in place, from the end, what was read into the start of `wide`. */
static tn_status widen(int64_t *wide, const tn_operand *view, int64_t size)
{
    for (int64_t i = view->count - 1; i >= 0; i--) {
        tn_scalar index = scalar_decode(view->dtype, element_load(wide, view->bits, i));
        bool negative = index.type == TN_SCALAR_INT && index.integer < 0;
        uint64_t magnitude = negative ? -(uint64_t)index.integer : (uint64_t)index.integer;
        if (magnitude >= (uint64_t)size + negative) {
            return fail(TN_ERR_INDEX,
                        "index %s%" PRIu64 " is out of range for an axis of size %" PRId64,
                        negative ? "-" : "", magnitude, size);
        }
        wide[i] = index.integer;
    }
    return TN_OK;
}

/* The indices as i64 in host memory, all in range, or NULL. */
static int64_t *read_checked(const op_request *request, int64_t size)
{
    const tn_operand *view = input_view(request, 1);
    int64_t *wide = calloc((size_t)view->count + 1, sizeof *wide);
    if (!wide) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left for %" PRId64 " indices",
                         view->count);
    }
    if (view_read(request->device, view, wide) != TN_OK || widen(wide, view, size) != TN_OK) {
        free(wide);
        return NULL;
    }
    return wide;
}

tn_status indices_check_range(const op_request *request, int64_t size)
{
    int64_t *wide = read_checked(request, size);
    tn_status status = wide ? TN_OK : failed();
    free(wide);
    return status;
}

const tn_tensor *indices_as_i64(const op_request *request, int64_t size)
{
    const tn_operand *view = input_view(request, 1);
    if (view->dtype == TN_I64) {
        return request->inputs[1];
    }
    /* A cast would wrap a huge u64 around to a valid negative index. */
    if (view->dtype != TN_U64 && device_has_cast(request->device, view->dtype, TN_I64)) {
        return tn_cast(request->inputs[1], TN_I64);
    }
    int64_t *wide = read_checked(request, size);
    tn_tensor *result =
        wide ? tensor_from_host(request->device, TN_I64, view->rank, view->dims, wide) : NULL;
    free(wide);
    return result;
}
