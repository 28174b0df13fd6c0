/* The elementwise ops without attributes, and their short cut: dense inputs of one shape and dtype
 * go straight to the device's first kernel. Whatever else comes takes the dispatcher's path. */
#include "base/dtype.h"
#include "ops/run/dispatch.h"

#include <tenon/ops.h>

static ALWAYS_INLINE const kernel *short_cut(tn_op op, const tn_tensor *x, tn_dtype result)
{
    const tn_device *device = x->device;
    if (UNLIKELY(device_flags(device) || x->view.count == 0 ||
                 !dtype_in(result, device->hardware->stored))) {
        return NULL;
    }
    return device->hardware->kernels.first[op][x->view.dtype];
}

static ALWAYS_INLINE void flatten(tn_operand *flat, const tn_operand *view)
{
    __builtin_memcpy(flat, view, offsetof(tn_operand, dims));
    flat->rank = 1;
    flat->dims[0] = view->count;
    flat->strides[0] = 1;
}

static NOINLINE tn_tensor *long_way(tn_op op, const tn_tensor *a, const tn_tensor *b, int32_t count,
                                    const kernel *declined)
{
    return op_result(&(op_request){.op = op,
                                   .inputs = (const tn_tensor *[]){a, b},
                                   .input_count = count,
                                   .declined = declined});
}

static ALWAYS_INLINE bool alike(const tn_tensor *a, const tn_tensor *b)
{
    if (!b || !b->dense || a->device != b->device || a->view.dtype != b->view.dtype ||
        a->view.rank != b->view.rank) {
        return false;
    }
    for (int32_t axis = 0; axis < a->view.rank; axis++) {
        if (a->view.dims[axis] != b->view.dims[axis]) {
            return false;
        }
    }
    return true;
}

/* `b` counts only if `count` is 2. */
static ALWAYS_INLINE tn_tensor *run(tn_op op, const tn_tensor *a, const tn_tensor *b, int32_t count)
{
    if (UNLIKELY(!a || !a->dense || (count == 2 && !alike(a, b)))) {
        return long_way(op, a, b, count, NULL);
    }
    tn_dtype dtype = op_table[op].family == TN_FAMILY_TEST ? TN_BOOL : a->view.dtype;
    const kernel *first = short_cut(op, a, dtype);
    if (UNLIKELY(!first)) {
        return long_way(op, a, b, count, NULL);
    }
    tn_tensor *result = tensor_new_like(a, dtype);
    if (UNLIKELY(!result)) {
        return named_result(NULL, op_table[op].name);
    }
    tn_operand flat[3];
    const tn_operand *operands[] = {&flat[0], &flat[1], &flat[2]};
    flatten(&flat[0], &result->view);
    flatten(&flat[1], &a->view);
    if (count == 2) {
        flatten(&flat[2], &b->view);
    }
    kernel_call frame;
    frame.call.op = op;
    frame.call.attrs = &no_attrs;
    frame.call.input_count = count;
    frame.call.output_count = 1;
    frame.call.inputs = operands + 1;
    frame.call.outputs = operands;
    tn_status status = kernel_run(a->device, first, &frame);
    if (LIKELY(status == TN_OK)) {
        return result;
    }
    tn_release(result);
    return status == TN_DECLINED ? long_way(op, a, b, count, first)
                                 : named_result(NULL, op_table[op].name);
}

static NOINLINE tn_tensor *unary(const tn_tensor *x, tn_op op)
{
    return run(op, x, NULL, 1);
}

static NOINLINE tn_tensor *binary(const tn_tensor *a, const tn_tensor *b, tn_op op)
{
    return run(op, a, b, 2);
}

static NOINLINE tn_tensor *with_scalar(tn_op op, const tn_tensor *x, tn_scalar value,
                                       scalar_side side)
{
    return op_result(&(op_request){.op = op, .side = side, INPUTS(x), .args.value = value});
}

#define UNARY(name, OP)                                                                            \
    tn_tensor *tn_##name(const tn_tensor *x)                                                       \
    {                                                                                              \
        return unary(x, TN_OP_##OP);                                                               \
    }
#define BINARY(name, OP)                                                                           \
    tn_tensor *tn_##name(const tn_tensor *a, const tn_tensor *b)                                   \
    {                                                                                              \
        return binary(a, b, TN_OP_##OP);                                                           \
    }
#define BINARY_AND_SCALAR(name, OP)                                                                \
    BINARY(name, OP)                                                                               \
    tn_tensor *tn_##name##_scalar(const tn_tensor *a, tn_scalar b)                                 \
    {                                                                                              \
        return with_scalar(TN_OP_##OP, a, b, SCALAR_RIGHT);                                        \
    }
#define BINARY_AND_BOTH_SCALARS(name, OP)                                                          \
    BINARY_AND_SCALAR(name, OP)                                                                    \
    tn_tensor *tn_scalar_##name(tn_scalar a, const tn_tensor *b)                                   \
    {                                                                                              \
        return with_scalar(TN_OP_##OP, b, a, SCALAR_LEFT);                                         \
    }

UNARY(exp, EXP)
UNARY(expm1, EXPM1)
UNARY(log, LOG)
UNARY(log1p, LOG1P)
UNARY(log2, LOG2)
UNARY(sqrt, SQRT)
UNARY(rsqrt, RSQRT)
UNARY(recip, RECIP)
UNARY(sin, SIN)
UNARY(cos, COS)
UNARY(tan, TAN)
UNARY(asin, ASIN)
UNARY(acos, ACOS)
UNARY(atan, ATAN)
UNARY(sinh, SINH)
UNARY(cosh, COSH)
UNARY(tanh, TANH)
UNARY(asinh, ASINH)
UNARY(acosh, ACOSH)
UNARY(atanh, ATANH)
UNARY(erf, ERF)
UNARY(floor, FLOOR)
UNARY(ceil, CEIL)
UNARY(round, ROUND)
UNARY(trunc, TRUNC)
UNARY(isnan, ISNAN)
UNARY(isinf, ISINF)
UNARY(abs, ABS)
UNARY(neg, NEG)
UNARY(sign, SIGN)
UNARY(square, SQUARE)
UNARY(relu, RELU)
UNARY(sigmoid, SIGMOID)
UNARY(silu, SILU)
UNARY(softplus, SOFTPLUS)
UNARY(not, NOT)
BINARY(and, AND)
BINARY(or, OR)
BINARY(xor, XOR)
BINARY(shl, SHL)
BINARY(shr, SHR)
BINARY_AND_SCALAR(add, ADD)
BINARY_AND_SCALAR(mul, MUL)
BINARY_AND_SCALAR(floor_div, FLOOR_DIV)
BINARY_AND_SCALAR(rem, REM)
BINARY_AND_SCALAR(maximum, MAXIMUM)
BINARY_AND_SCALAR(minimum, MINIMUM)
BINARY_AND_SCALAR(atan2, ATAN2)
BINARY_AND_SCALAR(eq, EQ)
BINARY_AND_SCALAR(ne, NE)
BINARY_AND_SCALAR(lt, LT)
BINARY_AND_SCALAR(le, LE)
BINARY_AND_SCALAR(gt, GT)
BINARY_AND_SCALAR(ge, GE)
BINARY_AND_BOTH_SCALARS(sub, SUB)
BINARY_AND_BOTH_SCALARS(div, DIV)
BINARY_AND_BOTH_SCALARS(pow, POW)
