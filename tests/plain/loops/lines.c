/* The ops that work along one axis. */
#include "loops/loops.h"

#include <math.h>
#include <stdlib.h>

typedef struct line {
    const float *x;
    int64_t length, step;
} line;

static int64_t line_count(const tn_call *call)
{
    return call->inputs[0]->dims[0] * call->inputs[0]->dims[2];
}

/* Where a line starts in an operand of the form [O, N, I]. */
static int64_t line_start(const tn_operand *operand, int64_t number)
{
    const int64_t *dims = operand->dims;
    return number / dims[2] * dims[1] * dims[2] + number % dims[2];
}

static line line_at(const tn_call *call, int64_t number)
{
    const tn_operand *x = call->inputs[0];
    return (line){(const float *)tn_operand_data(x) + line_start(x, number), x->dims[1],
                  x->dims[2]};
}

static float fold(line l, bool multiplies)
{
    float total = multiplies;
    for (int64_t i = 0; i < l.length; i++) {
        total = multiplies ? total * l.x[i * l.step] : total + l.x[i * l.step];
    }
    return total;
}

static float mean(line l)
{
    return fold(l, false) / (float)l.length;
}

static float squares_about(line l, float centre)
{
    float total = 0;
    for (int64_t i = 0; i < l.length; i++) {
        total += (l.x[i * l.step] - centre) * (l.x[i * l.step] - centre);
    }
    return total;
}

/* The place of the first NaN, or else of the first best value. */
static int64_t best(line l, bool largest)
{
    int64_t at = 0;
    for (int64_t i = 1; i < l.length && !isnan(l.x[at * l.step]); i++) {
        float value = l.x[i * l.step], held = l.x[at * l.step];
        at = (largest ? value <= held : value >= held) ? at : i;
    }
    return at;
}

static float reduce(const tn_call *call, line l)
{
    switch (call->op) {
    case TN_OP_MEAN:
        return mean(l);
    case TN_OP_VAR:
        return squares_about(l, mean(l)) /
               fmaxf((float)l.length - (float)call->attrs->correction, 0);
    case TN_OP_MAX:
    case TN_OP_MIN:
        return l.x[best(l, call->op == TN_OP_MAX) * l.step];
    default:
        return fold(l, call->op == TN_OP_PROD);
    }
}

tn_status loop_reduce(const tn_call *call)
{
    for (int64_t n = 0; n < line_count(call); n++) {
        ((float *)output(call))[n] = reduce(call, line_at(call, n));
    }
    return TN_OK;
}

tn_status loop_arg_reduce(const tn_call *call)
{
    for (int64_t n = 0; n < line_count(call); n++) {
        ((int64_t *)output(call))[n] = best(line_at(call, n), call->op == TN_OP_ARGMAX);
    }
    return TN_OK;
}

tn_status loop_scan(const tn_call *call)
{
    bool multiplies = call->op == TN_OP_CUMPROD;
    for (int64_t n = 0; n < line_count(call); n++) {
        line l = line_at(call, n);
        float *y = (float *)output(call) + line_start(call->outputs[0], n), total = multiplies;
        for (int64_t i = 0; i < l.length * l.step; i += l.step) {
            y[i] = total = multiplies ? total * l.x[i] : total + l.x[i];
        }
    }
    return TN_OK;
}

static float exponentials_below(line l, float top)
{
    float total = 0;
    for (int64_t i = 0; i < l.length; i++) {
        total += expf(l.x[i * l.step] - top);
    }
    return total;
}

tn_status loop_softmax(const tn_call *call)
{
    for (int64_t n = 0; n < line_count(call); n++) {
        line l = line_at(call, n);
        float *y = (float *)output(call) + line_start(call->outputs[0], n);
        float top = l.x[best(l, true) * l.step], total = exponentials_below(l, top);
        for (int64_t i = 0; i < l.length * l.step; i += l.step) {
            float shifted = l.x[i] - top;
            y[i] = call->op == TN_OP_SOFTMAX ? expf(shifted) / total : shifted - logf(total);
        }
    }
    return TN_OK;
}

typedef struct ranked {
    float value;
    int32_t direction;
    int64_t place;
} ranked;

static int by_rank(const void *left, const void *right)
{
    const ranked *a = left, *b = right;
    int order = isnan(a->value) || isnan(b->value) ? !isnan(b->value) - !isnan(a->value)
                                                   : (a->value > b->value) - (a->value < b->value);
    return order ? order * a->direction : (a->place > b->place) - (a->place < b->place);
}

/* sort, argsort and topk. */
tn_status loop_sort(const tn_call *call)
{
    bool descends = call->op == TN_OP_TOPK ? call->attrs->largest : call->attrs->descending;
    float *values = call->op == TN_OP_ARGSORT ? NULL : output(call);
    int64_t *places =
        call->op == TN_OP_SORT ? NULL : tn_operand_data(call->outputs[call->output_count - 1]);
    ranked *order = NULL;
    TRY(host->scratch(call, (size_t)call->inputs[0]->dims[1] * sizeof *order, (void **)&order));
    for (int64_t n = 0; n < line_count(call); n++) {
        line l = line_at(call, n);
        for (int64_t i = 0; i < l.length; i++) {
            order[i] = (ranked){l.x[i * l.step], descends ? -1 : 1, i};
        }
        qsort(order, (size_t)l.length, sizeof *order, by_rank);
        for (int64_t i = 0; i < call->outputs[0]->dims[1]; i++) {
            int64_t at = line_start(call->outputs[0], n) + i * l.step;
            if (values) {
                values[at] = order[i].value;
            }
            if (places) {
                places[at] = order[i].place;
            }
        }
    }
    return TN_OK;
}

tn_status loop_norm(const tn_call *call)
{
    const float *x = tn_operand_data(call->inputs[0]), *weight = input(call, 1),
                *bias = input(call, 2);
    float *y = output(call);
    int64_t length = call->inputs[0]->dims[1];
    for (int64_t start = 0; start < call->inputs[0]->count; start += length) {
        line l = {x + start, length, 1};
        float centre = call->op == TN_OP_LAYER_NORM ? mean(l) : 0;
        float deviation = sqrtf(squares_about(l, centre) / (float)length + (float)call->attrs->eps);
        for (int64_t i = 0; i < length; i++) {
            y[start + i] =
                (l.x[i] - centre) / deviation * (weight ? weight[i] : 1) + (bias ? bias[i] : 0);
        }
    }
    return TN_OK;
}

tn_status loop_cross_entropy(const tn_call *call)
{
    const int64_t *dims = call->inputs[0]->dims, *classes = input(call, 1);
    float total = 0;
    for (int64_t row = 0, label = 0; row < dims[0]; row++) {
        TRY(index_wrap(classes[row], dims[1], &label));
        line l = {(const float *)tn_operand_data(call->inputs[0]) + row * dims[1], dims[1], 1};
        float top = l.x[best(l, true)];
        total += logf(exponentials_below(l, top)) - (l.x[label] - top);
    }
    *(float *)output(call) = total / (float)dims[0];
    return TN_OK;
}
