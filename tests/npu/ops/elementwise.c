#include "ops/ops.h"

#include <math.h>
#include <string.h>

bool map_fits(const operation *self)
{
    for (int32_t i = 0; i < self->input_count; i++) {
        if (!self->in[i].dtype || !array_spreads(&self->in[i], self->out)) {
            return false;
        }
    }
    return self->input_count >= 1 && self->input_count <= 3;
}

static double gelu(double x, bool approximate)
{
    return approximate ? x / (1 + exp(-2 * sqrt(M_2_PI) * (x + 0.044715 * x * x * x)))
                       : x / 2 * erfc(-x * M_SQRT1_2);
}

static double on_reals(const operation *self, double a, double b)
{
    /* clang-format off */
    switch (self->op) {
    case TN_OP_EXP: return exp(a);
    case TN_OP_LOG: return log(a);
    case TN_OP_SQRT: return sqrt(a);
    case TN_OP_SIN: return sin(a);
    case TN_OP_COS: return cos(a);
    case TN_OP_TANH: return tanh(a);
    case TN_OP_ERF: return erf(a);
    case TN_OP_FLOOR: return floor(a);
    case TN_OP_SIGMOID: return 1 / (1 + exp(-a));
    case TN_OP_GELU: return gelu(a, self->attrs->approximate);
    case TN_OP_ABS: return fabs(a);
    case TN_OP_NEG: return -a;
    case TN_OP_RELU: return a < 0 ? 0 : a;
    case TN_OP_ADD: return a + b;
    case TN_OP_SUB: return a - b;
    case TN_OP_MUL: return a * b;
    case TN_OP_DIV: return a / b;
    case TN_OP_POW: return pow(a, b);
    case TN_OP_MAXIMUM: return a > b || isnan(a) ? a : b;
    case TN_OP_MINIMUM: return a < b || isnan(a) ? a : b;
    default: return NAN;
    }
    /* clang-format on */
}

/* The arithmetic is unsigned, so that it wraps. */
static uint64_t on_ints(const operation *self, int64_t a, int64_t b)
{
    uint64_t x = (uint64_t)a;
    uint64_t y = (uint64_t)b;
    /* clang-format off */
    switch (self->op) {
    case TN_OP_ABS: return a < 0 ? -x : x;
    case TN_OP_NEG: return -x;
    case TN_OP_RELU: return a < 0 ? 0 : x;
    case TN_OP_ADD: return x + y;
    case TN_OP_SUB: return x - y;
    case TN_OP_MUL: return x * y;
    case TN_OP_MAXIMUM: return a > b ? x : y;
    case TN_OP_MINIMUM: return a < b ? x : y;
    case TN_OP_NOT: return self->dtype == TN_BOOL ? !x : ~x;
    case TN_OP_AND: return x & y;
    case TN_OP_OR: return x | y;
    default: return 0;
    }
    /* clang-format on */
}

static void map_reals(const operation *self, const array *a, const array *b)
{
    enum { PIECE = 256 };
    double x[PIECE];
    double y[PIECE];
    for (int64_t first = 0; first < self->out->count; first += PIECE) {
        int64_t count = self->out->count - first < PIECE ? self->out->count - first : PIECE;
        array_read(a, first, 1, count, x);
        array_read(b, first, 1, count, y);
        for (int64_t i = 0; i < count; i++) {
            x[i] = on_reals(self, x[i], y[i]);
        }
        array_write(self->out, first, count, x);
    }
}

tn_status map_run(const operation *self)
{
    const array a = array_spread(&self->in[0], self->out);
    const array b = array_spread(&self->in[self->input_count - 1], self->out);
    if (array_is_real(&a)) {
        map_reals(self, &a, &b);
    }
    for (int64_t i = 0; !array_is_real(&a) && i < self->out->count; i++) {
        array_set_int(self->out, i, (int64_t)on_ints(self, array_int(&a, i), array_int(&b, i)));
    }
    return TN_OK;
}

enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };

static int order_of(const array *a, const array *b, int64_t i)
{
    if (!array_is_real(a)) {
        int64_t x = array_int(a, i);
        int64_t y = array_int(b, i);
        return x == y ? EQUAL : (x < y ? LESS : GREATER);
    }
    double x = array_real(a, i);
    double y = array_real(b, i);
    return isunordered(x, y) ? UNORDERED : (x < y) * LESS + (x == y) * EQUAL + (x > y) * GREATER;
}

tn_status compare_run(const operation *self)
{
    static const int true_for[] = {
        [TN_OP_EQ] = EQUAL,        [TN_OP_NE] = ~EQUAL,  [TN_OP_LT] = LESS,
        [TN_OP_LE] = LESS | EQUAL, [TN_OP_GT] = GREATER, [TN_OP_GE] = GREATER | EQUAL};
    const array a = array_spread(&self->in[0], self->out);
    const array b = array_spread(&self->in[1], self->out);
    for (int64_t i = 0; i < self->out->count; i++) {
        array_set_int(self->out, i, order_of(&a, &b, i) & true_for[self->op]);
    }
    return TN_OK;
}

static void convert(const array *to, const array *from, int64_t i)
{
    if (to->dtype == from->dtype) {
        array_move(to, i, from, i);
    } else if (array_is_real(from)) {
        array_set_real(to, i, array_real(from, i));
    } else {
        array_set_int(to, i, array_int(from, i));
    }
}

tn_status where_run(const operation *self)
{
    const array condition = array_spread(&self->in[0], self->out);
    const array a = array_spread(&self->in[1], self->out);
    const array b = array_spread(&self->in[2], self->out);
    for (int64_t i = 0; i < self->out->count; i++) {
        convert(self->out, array_int(&condition, i) ? &a : &b, i);
    }
    return TN_OK;
}

/* An assign is a cast to the same dtype. */
tn_status cast_run(const operation *self)
{
    const array from = array_spread(&self->in[0], self->out);
    if (from.dense && self->out->dense && from.dtype == self->out->dtype) {
        memcpy(self->out->data, from.data, (size_t)(from.count * from.width));
        return TN_OK;
    }
    for (int64_t i = 0; i < self->out->count; i++) {
        convert(self->out, &from, i);
    }
    return TN_OK;
}
