/* The two ways to make a tensor that are not ops. */
#include "base/error.h"
#include "base/shape.h"
#include "base/types/elements.h"
#include "tensor/narrowed.h"
#include "tensor/options.h"

#include <tenon/create.h>

tn_tensor *tn_phantom(tn_shape shape, const tn_options *options)
{
    tn_options at;
    if (options_read(options, __func__, &at) != TN_OK) {
        return NULL;
    }
    bool settled = options_settle_dtype(&at, TN_KIND_FLOAT, true) == TN_OK;
    return named_result(settled ? shown_phantom(at.device, at.dtype, shape.rank, shape.dims) : NULL,
                        __func__);
}

static tn_status check_bytes(const void *data, size_t bytes, const tn_shape *shape, tn_options *at)
{
    int64_t count = 0;
    TRY(options_settle_dtype(at, TN_KIND_FLOAT, false));
    TRY(shape_check(shape->rank, shape->dims, &count));
    size_t needed = tn_dtype_bytes(at->dtype, count);
    if (bytes != needed || needed == SIZE_MAX) {
        return fail(TN_ERR_SHAPE, "expected %zu bytes for %s %s, got %zu", needed,
                    tn_dtype_name(at->dtype), SHAPE_TEXT(*shape), bytes);
    }
    if (!data && bytes > 0) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected %zu bytes, got NULL", bytes);
    }
    return elements_check(data, at->dtype, count);
}

tn_tensor *tn_from_bytes(const void *data, size_t bytes, tn_shape shape, const tn_options *options)
{
    tn_options at;
    if (options_read(options, __func__, &at) != TN_OK) {
        return NULL;
    }
    bool valid = check_bytes(data, bytes, &shape, &at) == TN_OK;
    return named_result(valid ? shown_from_host(at.device, at.dtype, shape.rank, shape.dims, data)
                              : NULL,
                        __func__);
}
