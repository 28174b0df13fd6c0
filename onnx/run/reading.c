/* Reading an input's values on the host. */
#include "run/call.h"

/* `out` has room for all the elements, as `dtype`. */
static tn_status read_as(node_call *call, int32_t index, tn_dtype dtype, void *out)
{
    const tn_tensor *values = input_values(call, index);
    if (values && tn_tensor_dtype(values) != dtype) {
        values = tn_cast(values, dtype);
    }
    return tn_to_bytes(values, out, tn_tensor_bytes(values));
}

static int64_t element_count(const node_call *call, int32_t index)
{
    tn_shape shape = input_shape(call, index);
    return shape.rank < 0 ? 0 : dims_product(shape, 0, shape.rank);
}

static void *read_array(node_call *call, int32_t index, tn_dtype dtype, int64_t *count)
{
    *count = element_count(call, index);
    void *values = call_memory(call, (size_t)*count, sizeof(int64_t));
    return values && (*count == 0 || read_as(call, index, dtype, values) == TN_OK) ? values : NULL;
}

tn_status read_ints(node_call *call, int32_t index, int64_t **values, int64_t *count)
{
    *values = read_array(call, index, TN_I64, count);
    return *values ? TN_OK : failed();
}

tn_status read_doubles(node_call *call, int32_t index, double **values, int64_t *count)
{
    *values = read_array(call, index, TN_F64, count);
    return *values ? TN_OK : failed();
}

tn_status read_list(node_call *call, int32_t index, tn_list *values)
{
    int64_t count = element_count(call, index);
    if (count > TN_MAX_RANK) {
        return unsupported("input %d has %" PRId64 " values, and the limit is %d", index, count,
                           TN_MAX_RANK);
    }
    *values = (tn_list){.count = (int32_t)count};
    return count > 0 ? read_as(call, index, TN_I64, values->values) : TN_OK;
}

tn_status read_shape(node_call *call, int32_t index, tn_shape *shape)
{
    tn_list dims = {0};
    TRY(read_list(call, index, &dims));
    *shape = tn_shape_make(dims.count, dims.values);
    for (int32_t i = 0; i < dims.count; i++) {
        if (dims.values[i] < 0) {
            return misfit("input %d: expected no negative size, got %" PRId64, index,
                          dims.values[i]);
        }
    }
    return TN_OK;
}

tn_status read_axes(node_call *call, int32_t index, tn_list *axes)
{
    return has_input(call, index) ? read_list(call, index, axes)
                                  : list_attribute(call, "axes", axes);
}

tn_status read_scalar(node_call *call, int32_t index, tn_scalar *scalar)
{
    if (!has_input(call, index)) {
        return TN_OK;
    }
    if (element_count(call, index) != 1) {
        return misfit("input %d: expected one element, got %" PRId64, index,
                      element_count(call, index));
    }
    return tn_to_scalar(input_values(call, index), scalar);
}

tn_status read_int(node_call *call, int32_t index, int64_t *number)
{
    if (!has_input(call, index)) {
        return TN_OK;
    }
    tn_scalar scalar = TN_NO_SCALAR;
    TRY(read_scalar(call, index, &scalar));
    if (scalar.type == TN_SCALAR_FLOAT) {
        return read_as(call, index, TN_I64, number);
    }
    *number = scalar.integer;
    return TN_OK;
}
