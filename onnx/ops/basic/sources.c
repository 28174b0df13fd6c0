/* Ops that make a tensor of attributes and numbers. */
#include "file/read.h"
#include "ops/mapping.h"

#include <math.h>

static tn_status map_constant(node_call *call)
{
    const proto_attribute *given = find_attribute(call, "value");
    if (given) {
        return give_as(call, 0, load_tensor(given->tensor, call_device(call)), given->tensor->type);
    }
    static const char *const names[] = {"value_float", "value_floats", "value_int", "value_ints"};
    for (size_t i = 0; !given && i < sizeof names / sizeof *names; i++) {
        given = find_attribute(call, names[i]);
    }
    if (!given) {
        return misfit("it has no value");
    }
    bool is_one = given->type == ATTRIBUTE_FLOAT || given->type == ATTRIBUTE_INT;
    tn_shape shape = is_one ? TN_SHAPE_SCALAR : TN_SHAPE(given->count);
    if (given->type == ATTRIBUTE_INT || given->type == ATTRIBUTE_INTS) {
        return give(call, 0, tensor_of_ints(call, given->ints, shape));
    }
    return give(call, 0,
                tn_from_bytes(given->floats, (size_t)given->count * sizeof(float), shape,
                              TN_OPTIONS(.device = call_device(call), .dtype = TN_F32)));
}

static tn_status map_constant_of_shape(node_call *call)
{
    tn_shape shape;
    TRY(read_shape(call, 0, &shape));
    TRY(expect_result(call, shape));
    const proto_attribute *given = find_attribute(call, "value");
    if (!given) {
        return give(call, 0, filled(call, shape, TN_INT(0), TN_F32));
    }
    tn_tensor *one = tn_reshape(load_tensor(given->tensor, call_device(call)), TN_SHAPE_SCALAR);
    return give_as(call, 0, tn_broadcast_to(one, shape), given->tensor->type);
}

static tn_status map_range(node_call *call)
{
    tn_scalar start = TN_NO_SCALAR, limit = TN_NO_SCALAR, step = TN_NO_SCALAR;
    TRY(read_scalar(call, 0, &start));
    TRY(read_scalar(call, 1, &limit));
    TRY(read_scalar(call, 2, &step));
    tn_dtype dtype = onnx_type_dtype(input_type(call, 0));
    bool is_float = tn_dtype_kind(dtype) == TN_KIND_FLOAT;
    double span = limit.real - start.real;
    double count = ceil((is_float && dtype != TN_F64 ? (float)span : span) / step.real);
    if (step.real == 0 || !(count < 0x1p62)) {
        return misfit("there is no range from %g to %g by %g", start.real, limit.real, step.real);
    }
    tn_shape shape = TN_SHAPE(count > 0 ? (int64_t)count : 0);
    TRY(expect_result(call, shape));
    if (!is_float) {
        const tn_options *options = TN_OPTIONS(.device = call_device(call), .dtype = dtype);
        return give(call, 0, tn_arange(start, limit, step, options));
    }
    tn_tensor *places = counting(call, shape.dims[0], dtype == TN_F64 ? TN_F64 : TN_F32);
    return give(call, 0, as_dtype(tn_add_scalar(tn_mul_scalar(places, step), start), dtype));
}

const op_mapping sources_mappings[] = {
    {"Constant", map_constant, INPUTS(0, 0),
     ATTRIBUTES(TENSOR("value"), FLOAT("value_float"), FLOATS("value_floats"), INT("value_int"),
                INTS("value_ints"))},
    {"ConstantOfShape", map_constant_of_shape, INPUTS(1, 1), ATTRIBUTES(TENSOR("value"))},
    {"Range", map_range, INPUTS(3, 3), ATTRIBUTES(INT("stash_type")), .traits = MAPS_FRESH},
    {0},
};
