/* Elementwise ops. */

float real_result(int op, float x, float y, float slope)
{
    switch (op) {
    case TN_OP_EXP:
        return exp(x);
    case TN_OP_LOG:
        return log(x);
    case TN_OP_SQRT:
        return sqrt(x);
    case TN_OP_RSQRT:
        return rsqrt(x);
    case TN_OP_RECIP:
        return 1 / x;
    case TN_OP_SIN:
        return sin(x);
    case TN_OP_COS:
        return cos(x);
    case TN_OP_TANH:
        /* Some drivers stop one step short of 1, which gelu would multiply by x. */
        return fabs(x) > 10 ? sign(x) : tanh(x);
    case TN_OP_ERF:
        return erf(x);
    case TN_OP_FLOOR:
        return floor(x);
    case TN_OP_CEIL:
        return ceil(x);
    case TN_OP_ROUND:
        return rint(x);
    case TN_OP_TRUNC:
        return trunc(x);
    case TN_OP_ABS:
        return fabs(x);
    case TN_OP_NEG:
        return -x;
    case TN_OP_SIGN:
        return isnan(x) ? x : (x > 0) - (x < 0);
    case TN_OP_SQUARE:
        return x * x;
    case TN_OP_RELU:
        return x < 0 ? 0 : x;
    case TN_OP_LEAKY_RELU:
        return x < 0 ? x * slope : x;
    case TN_OP_SIGMOID:
        return 1 / (1 + exp(-x));
    case TN_OP_SILU:
        return x / (1 + exp(-x));
    case TN_OP_ADD:
        return x + y;
    case TN_OP_SUB:
        return x - y;
    case TN_OP_MUL:
        return x * y;
    case TN_OP_DIV:
        return x / y;
    case TN_OP_POW:
        return pow(x, y);
    case TN_OP_MAXIMUM:
        return x > y || isnan(x) ? x : y;
    case TN_OP_MINIMUM:
        return x < y || isnan(x) ? x : y;
    }
    return NAN;
}

/* Neither `less`, `equal` nor `greater` holds beside a NaN. */
bool test_result(int op, bool less, bool equal, bool greater)
{
    switch (op) {
    case TN_OP_EQ:
        return equal;
    case TN_OP_NE:
        return !equal;
    case TN_OP_LT:
        return less;
    case TN_OP_LE:
        return less || equal;
    case TN_OP_GT:
        return greater;
    case TN_OP_GE:
        return greater || equal;
    }
    return false;
}

/* An op with one input has it as both operands. */
KERNEL(map_real)
{
    if (get_global_id(0) >= a->count) {
        return;
    }
    constant operand_arguments *o = a->operands;
    long4 at = places_of(a, get_global_id(0));
    float u = load_real(&o[1], x, at.s1), v = load_real(&o[2], y, at.s2);
    if (o[0].dtype == TN_F32) {
        ((global float *)out)[at.s0] = real_result(a->op, u, v, a->factor);
    } else {
        ((global uchar *)out)[at.s0] = a->op == TN_OP_ISNAN   ? isnan(u)
                                       : a->op == TN_OP_ISINF ? isinf(u)
                                                              : test_result(a->op, u < v, u == v, u > v);
    }
}

ulong int_result(int op, long x, long y, bool is_bool)
{
    switch (op) {
    case TN_OP_ADD:
        return (ulong)x + y;
    case TN_OP_SUB:
        return (ulong)x - y;
    case TN_OP_MUL:
        return (ulong)x * y;
    case TN_OP_MAXIMUM:
        return max(x, y);
    case TN_OP_MINIMUM:
        return min(x, y);
    case TN_OP_AND:
        return x & y;
    case TN_OP_OR:
        return x | y;
    case TN_OP_XOR:
        return x ^ y;
    case TN_OP_NOT:
        return is_bool ? !x : ~x;
    }
    return test_result(op, x < y, x == y, x > y);
}

KERNEL(map_int)
{
    if (get_global_id(0) >= a->count) {
        return;
    }
    constant operand_arguments *o = a->operands;
    long4 at = places_of(a, get_global_id(0));
    long u = load_int(&o[1], x, at.s1), v = load_int(&o[2], y, at.s2);
    store_bits(&o[0], out, at.s0, int_result(a->op, u, v, o[1].dtype == TN_BOOL));
}
