#include "ops/families/checks.h"
#include "base/layout.h"
#include "base/shape.h"
#include "base/types/dtype.h"

#include <inttypes.h>

static COLD tn_status refuse_dtype(tn_dtype_set taken, tn_dtype dtype)
{
    bool floats = taken & TN_DTYPES_FLOAT;
    bool ints = taken & TN_DTYPES_INT;
    bool bools = taken & TN_DTYPE_BIT(TN_BOOL);
    if (floats && dtype_table[dtype].kind == TN_KIND_FLOAT) {
        return fail(TN_ERR_UNSUPPORTED_DTYPE,
                    "expected an arithmetic dtype, got %s, which is only stored and cast; cast it "
                    "to f32 first",
                    tn_dtype_name(dtype));
    }
    return fail(TN_ERR_KIND_MISMATCH, "expected kind %s%s%s%s, got dtype %s; convert it with cast",
                floats ? "Float" : "", floats && ints ? " or " : "", ints ? "Int" : "",
                bools ? " or Bool" : "", tn_dtype_name(dtype));
}

tn_status rule_set_dtype(op_request *request, tn_dtype dtype)
{
    tn_dtype_set taken = op_table[request->op].dtypes;
    request->dtype = dtype;
    return LIKELY(dtype_in(dtype, taken)) ? TN_OK : refuse_dtype(taken, dtype);
}

/* For inputs that are absent, quantized or wrong. */
static tn_status take_unlike_dtypes(op_request *request, int32_t first, int32_t end)
{
    tn_dtype dtype = input_dtype(request, first);
    for (int32_t i = first + 1; i < end; i++) {
        const tn_operand *other = optional_view(request, i);
        if (other && input_dtype(request, i) != dtype) {
            TRY(other->dtype == TN_QFLOAT ? rule_set_dtype(request, dtype) : TN_OK);
            return dtype_mismatch(dtype, input_dtype(request, i));
        }
    }
    return rule_set_dtype(request, dtype);
}

tn_status rule_take_dtype(op_request *request, int32_t first, int32_t end)
{
    tn_dtype dtype = input_view(request, first)->dtype;
    bool alike = dtype_in(dtype, op_table[request->op].dtypes);
    for (int32_t i = first + 1; i < end && i < request->input_count; i++) {
        alike &= input_view(request, i)->dtype == dtype;
    }
    request->dtype = dtype;
    return LIKELY(alike) ? TN_OK : take_unlike_dtypes(request, first, end);
}

tn_status rule_take_weights(op_request *request, bool third_is_bias)
{
    tn_dtype weights = request->second_dtype = input_view(request, 1)->dtype;
    if (LIKELY(!op_has_half_weights(request->op, input_view(request, 0)->dtype, weights))) {
        return rule_take_dtype(request, 0, 3);
    }
    const tn_operand *third = optional_view(request, 2);
    request->dtype = TN_F32;
    return !third || third->dtype == weights || (third_is_bias && input_dtype(request, 2) == TN_F32)
               ? TN_OK
               : dtype_mismatch(third_is_bias ? TN_F32 : weights, third->dtype);
}

tn_status rule_take_int8(op_request *request, int32_t zeros)
{
    request->dtype = input_view(request, 0)->dtype;
    request->second_dtype = input_view(request, 1)->dtype;
    for (int32_t i = 0; i < 2; i++) {
        tn_dtype dtype = input_view(request, i)->dtype;
        const tn_operand *zero = optional_view(request, zeros + i);
        if (!dtype_in(dtype, TN_DTYPES_INT8)) {
            return fail(dtype_in(dtype, TN_DTYPES_INT) ? TN_ERR_UNSUPPORTED_DTYPE
                                                       : TN_ERR_KIND_MISMATCH,
                        "expected i8 or u8 as input %d, got %s; convert it with cast", i + 1,
                        tn_dtype_name(dtype));
        }
        if (zero && zero->dtype != dtype) {
            return fail(TN_ERR_DTYPE_MISMATCH,
                        "expected the zero point of input %d to be %s, as that input is, got %s; "
                        "convert it with cast",
                        i + 1, tn_dtype_name(dtype), tn_dtype_name(zero->dtype));
        }
    }
    return TN_OK;
}

tn_shape *rule_set_shape(op_request *request, int32_t rank, const int64_t *dims)
{
    tn_shape *shape = &request->results[0].shape;
    shape->rank = rank;
    for (int32_t axis = 0; axis < rank; axis++) {
        shape->dims[axis] = dims[axis];
    }
    return shape;
}

tn_shape *rule_set_shape_of(op_request *request, const tn_operand *view)
{
    tn_shape *shape = &request->results[0].shape;
    shape->rank = view->rank;
    dims_copy(shape->dims, view->dims, view->rank);
    return shape;
}

tn_status rule_check_ints(const op_request *request, const char *name)
{
    tn_dtype dtype = input_view(request, op_i64_input(request->op))->dtype;
    return named_status(tn_dtype_check_kind(dtype, TN_KIND_INT), name);
}

tn_status rule_check_vector(const op_request *request, int32_t index, const char *name,
                            int64_t size)
{
    const tn_operand *view = optional_view(request, index);
    if (view && (view->rank != 1 || view->dims[0] != size)) {
        return fail(TN_ERR_SHAPE, "expected a %s of shape [%" PRId64 "], got %s", name, size,
                    SHAPE_TEXT(*view));
    }
    return TN_OK;
}

tn_status rule_check_choices(const op_request *request)
{
    for (const op_attribute *const *each = op_table[request->op].attributes; *each; each++) {
        const void *field = (const char *)request->args + (*each)->offset;
        if ((*each)->choices && !attribute_word(*each, *(const int64_t *)field)) {
            return fail(TN_ERR_INVALID_ARGUMENT, "expected a value of tn_%s for %s, got %" PRId64,
                        (*each)->info.name, (*each)->info.name, *(const int64_t *)field);
        }
    }
    return TN_OK;
}

int32_t split_broadcast(const tn_operand *view, int32_t rank, int32_t axis)
{
    int32_t own = axis - (rank - view->rank);
    return own >= 0 && view->dims[own] > 1 ? own : SPLIT_BROADCAST;
}

bool split_rows(const op_request *request, int32_t axis, int32_t *along)
{
    along[0] = axis;
    return axis < input_view(request, 0)->rank - 1;
}

tn_status rule_check_gradient(const op_request *request)
{
    const tn_operand *gradient = input_view(request, 0);
    const tn_shape *result = &request->results[0].shape;
    return shape_equal(gradient->rank, gradient->dims, result->rank, result->dims)
               ? TN_OK
               : fail(TN_ERR_SHAPE, "expected a gradient with the result's shape %s, got %s",
                      SHAPE_TEXT(*result), SHAPE_TEXT(*gradient));
}
