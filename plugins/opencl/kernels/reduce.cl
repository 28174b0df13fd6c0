/* Reductions of [O, N, I] along N. The output is [O, parts, I], where part p covers the `span`
 * elements from p * span on, and `lanes` work-items (1, or a whole group) share each result. */

typedef struct partial {
    float value;
    float lost; /* what rounding has dropped from a sum so far */
    long whole; /* the sum of ints, a truth, or the index of `value`: -1 before the first */
} partial;

bool is_sum(int op)
{
    return op == TN_OP_SUM || op == TN_OP_MEAN;
}

bool is_extreme(int op)
{
    return op == TN_OP_MAX || op == TN_OP_MIN || op == TN_OP_ARGMAX || op == TN_OP_ARGMIN;
}

/* Whether b is the better of two candidates: the first NaN, else the first best. */
bool beats(int op, partial b, partial a)
{
    if (a.whole < 0 || b.whole < 0) {
        return a.whole < 0;
    }
    if (isnan(a.value) || isnan(b.value)) {
        return isnan(b.value) && (!isnan(a.value) || b.whole < a.whole);
    }
    if (a.value == b.value) {
        return b.whole < a.whole;
    }
    return (b.value > a.value) == (op == TN_OP_MAX || op == TN_OP_ARGMAX);
}

partial merge(int op, partial a, partial b)
{
    if (is_extreme(op)) {
        return beats(op, b, a) ? b : a;
    }
    if (op == TN_OP_ANY || op == TN_OP_ALL) {
        return (partial){0, 0, op == TN_OP_ANY ? a.whole | b.whole : a.whole & b.whole};
    }
    if (!is_sum(op)) {
        return (partial){NAN, 0, 0};
    }
    float addend = b.value + (a.lost + b.lost), sum = a.value + addend;
    partial merged = {sum, isfinite(sum) ? addend - (sum - a.value) : 0, (ulong)a.whole + b.whole};
    return merged;
}

KERNEL(reduce)
{
    local partial shared[GROUP_SIZE];
    constant operand_arguments *o = a->operands;
    int item = get_local_id(0), lane = item % a->lanes, op = a->op;
    long result = get_global_id(0) / a->lanes;
    long4 at = places_of(a, result);
    long first = result / a->dims[2] % a->dims[1] * a->span;
    long end = result < a->count ? min(first + a->span, a->along) : 0;
    bool real = o[1].dtype == TN_F32;

    partial mine = {0, 0, is_extreme(op) ? -1 : op == TN_OP_ALL};
    for (long n = first + lane; n < end; n += a->lanes) {
        long place = at.s1 + n * a->step;
        partial next = {real ? load_real(&o[1], x, place) : 0, 0,
                        real ? n : load_int(&o[1], x, place)};
        mine = merge(op, mine, next);
    }
    shared[item] = mine;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane != 0 || result >= a->count) {
        return;
    }
    for (int other = 1; other < a->lanes; other++) {
        mine = merge(op, mine, shared[item + other]);
    }
    if (o[0].dtype == TN_F32) {
        ((global float *)out)[at.s0] = op == TN_OP_MEAN ? mine.value / a->factor : mine.value;
    } else if (o[0].dtype == TN_BOOL) {
        ((global uchar *)out)[at.s0] = mine.whole;
    } else {
        ((global long *)out)[at.s0] = mine.whole;
    }
}
