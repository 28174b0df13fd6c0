#include "ops/ops.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH, HEADS, LENGTH, SIZE };
enum { Q, K, V };

static const array *mask_of(const operation *self)
{
    return &self->in[self->op == TN_OP_ATTENTION_UP_TO ? 4 : 3];
}

/* NULL where every key counts. */
static const array *lengths_of(const operation *self)
{
    return self->op == TN_OP_ATTENTION_UP_TO ? &self->in[3] : NULL;
}

static array scores_of(const operation *self)
{
    return array_resized(self->out, SIZE, self->in[K].dims[LENGTH]);
}

bool attention_fits(const operation *self)
{
    const array *q = &self->in[Q];
    const array *k = &self->in[K];
    const array *v = &self->in[V];
    if (q->rank != 4 || k->rank != 4 || v->rank != 4 || self->out->rank != 4) {
        return false;
    }
    const array *lengths = lengths_of(self);
    if (lengths && (lengths->dtype != TN_I64 || lengths->rank > 1 ||
                    (lengths->count != 1 && lengths->count != q->dims[BATCH]))) {
        return false;
    }
    const array result = array_resized(q, SIZE, v->dims[SIZE]);
    const array keys = array_resized(v, SIZE, q->dims[SIZE]);
    const array scores = scores_of(self);
    return arrays_have_one_shape(&result, self->out) && arrays_have_one_shape(&keys, k) &&
           (k->dims[BATCH] == 1 || k->dims[BATCH] == q->dims[BATCH]) &&
           q->dims[HEADS] % k->dims[HEADS] == 0 && array_spreads(mask_of(self), &scores);
}

/* The elements of q, k and v, which are read once, and room for one query's weights and result. */
typedef struct numbers {
    double *of[V + 1], *weights, *sums;
} numbers;

/* One query, and the keys that it may see. */
typedef struct query {
    int64_t row, first_key, key_count;
} query;

static query query_of(const operation *self, int64_t row)
{
    const int64_t *q = self->in[Q].dims;
    const int64_t *k = self->in[K].dims;
    int64_t head = row / q[LENGTH];
    int64_t group = head % q[HEADS] / (q[HEADS] / k[HEADS]);
    int64_t later = self->attrs->causal ? q[LENGTH] - 1 - row % q[LENGTH] : 0;
    const array *lengths = lengths_of(self);
    int64_t length = lengths ? array_int(lengths, head / q[HEADS] % lengths->count) : k[LENGTH];
    length = length < 0 ? 0 : length;
    return (query){.row = row,
                   .first_key = (head / q[HEADS] % k[BATCH] * k[HEADS] + group) * k[LENGTH],
                   .key_count = (length < k[LENGTH] ? length : k[LENGTH]) - later};
}

static double score(const operation *self, const numbers *work, const array *mask, query of,
                    int64_t key)
{
    int64_t size = self->in[Q].dims[SIZE];
    double added = mask->dtype ? array_real(mask, of.row * mask->dims[SIZE] + key) : 0;
    if (mask->dtype == TN_BOOL && added == 0) {
        return -INFINITY;
    }
    double sum = dot(work->of[Q] + of.row * size, work->of[K] + (of.first_key + key) * size, size);
    return sum * self->attrs->scale + (mask->dtype == TN_BOOL ? 0 : added);
}

static void attend(const operation *self, const array *mask, query of, const numbers *work)
{
    double *weights = work->weights;
    double largest = -INFINITY;
    for (int64_t key = 0; key < of.key_count; key++) {
        weights[key] = score(self, work, mask, of, key);
        largest = weights[key] > largest || isnan(weights[key]) ? weights[key] : largest;
    }
    int64_t seen = largest == -INFINITY ? 0 : of.key_count;
    double total = 0;
    for (int64_t key = 0; key < seen; key++) {
        total += weights[key] = exp(weights[key] - largest);
    }
    int64_t size = self->out->dims[SIZE];
    memset(work->sums, 0, (size_t)size * sizeof *work->sums);
    for (int64_t key = 0; key < seen; key++) {
        const double share = weights[key] / total,
                     *value = work->of[V] + (of.first_key + key) * size;
        for (int64_t i = 0; i < size; i++) {
            work->sums[i] += share * value[i];
        }
    }
    for (int64_t i = 0; i < size; i++) {
        array_put(self->out, of.row * size + i, work->sums[i]);
    }
}

tn_status attention_run(const operation *self)
{
    const array scores = scores_of(self);
    const array mask = array_spread(mask_of(self), &scores);
    const array *in = self->in;
    int64_t count = in[Q].count + in[K].count + in[V].count + scores.dims[SIZE] + in[V].dims[SIZE];
    double *room = calloc((size_t)count, sizeof *room);
    if (!room) {
        return out_of_memory();
    }
    numbers work = {.sums = room, .weights = room + in[V].dims[SIZE]};
    double *next = work.weights + scores.dims[SIZE];
    for (int operand = Q; operand <= V; operand++) {
        work.of[operand] = next;
        array_read(&in[operand], 0, 1, in[operand].count, next);
        next += in[operand].count;
    }
    for (int64_t row = 0; row < scores.count / scores.dims[SIZE]; row++) {
        attend(self, &mask, query_of(self, row), &work);
    }
    free(room);
    return TN_OK;
}
