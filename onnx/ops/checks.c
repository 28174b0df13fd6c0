#include "ops/checks.h"

#include <stdio.h>
#include <string.h>

typedef struct dims_text {
    char text[TN_MAX_RANK * 22 + 1];
} dims_text;

static dims_text show_dims(tn_shape shape)
{
    dims_text dims = {""};
    size_t used = 0;
    for (int32_t i = 0; i < shape.rank; i++) {
        used += (size_t)snprintf(dims.text + used, sizeof dims.text - used, "%s%" PRId64,
                                 i ? ", " : "", shape.dims[i]);
    }
    return dims;
}

tn_status expect_rank(const node_call *call, int32_t index, const char *name, int32_t rank)
{
    tn_shape given = input_shape(call, index);
    if (has_input(call, index) && given.rank != rank) {
        return misfit("%s has shape [%s], but must have rank %d", name, show_dims(given).text,
                      rank);
    }
    return TN_OK;
}

tn_status expect_shape(const node_call *call, int32_t index, const char *name, tn_shape shape)
{
    tn_shape given = input_shape(call, index);
    if (has_input(call, index) &&
        (given.rank != shape.rank ||
         memcmp(given.dims, shape.dims, (size_t)shape.rank * sizeof *shape.dims) != 0)) {
        return misfit("%s has shape [%s], but must have [%s]", name, show_dims(given).text,
                      show_dims(shape).text);
    }
    return TN_OK;
}

tn_status expect_kind(const node_call *call, int32_t index, const char *name, tn_kind kind)
{
    onnx_type type = input_type(call, index);
    if (has_input(call, index) && tn_dtype_kind(onnx_type_dtype(type)) != kind) {
        return fail(TN_ERR_KIND_MISMATCH, "%s is %s, but must be of kind %s", name,
                    onnx_type_name(type), tn_kind_name(kind));
    }
    return TN_OK;
}

static tn_status check_bounds(node_call *call, int32_t index, const char *name, int64_t most)
{
    int64_t *values = NULL, count = 0;
    TRY(read_ints(call, index, &values, &count));
    for (int64_t i = 0; i < count; i++) {
        if (values[i] < 0 || values[i] > most) {
            return fail(TN_ERR_INDEX, "%s holds %" PRId64 ", which is outside [0, %" PRId64 "]",
                        name, values[i], most);
        }
    }
    return TN_OK;
}

tn_tensor *bounded_input(node_call *call, int32_t index, const char *name, int64_t most)
{
    if (expect_kind(call, index, name, TN_KIND_INT) != TN_OK) {
        return NULL;
    }
    tn_tensor *values = as_dtype(input(call, index), TN_I64);
    if (input_is_known(call, index) || most == INT64_MAX) {
        return check_bounds(call, index, name, most) == TN_OK ? values : NULL;
    }
    /* A negative index would count from the end, so it is first moved out of range. */
    tn_tensor *past_end = filled(call, TN_SHAPE_SCALAR, TN_INT(most + 1), TN_I64);
    tn_tensor *outside = tn_lt_scalar(values, TN_INT(0));
    values = tn_take(counting(call, most + 1, TN_I64), tn_where(outside, past_end, values), 0);
    if (!values) {
        blame("input", name);
    }
    return values;
}
