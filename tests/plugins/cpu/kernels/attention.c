/* attention against its definition. */
#include <math.h>

#include "samples.h"

typedef enum mask_kind { NO_MASK, BOOL_MASK, ADDED_MASK } mask_kind;

typedef struct problem {
    int64_t batch, groups, heads, queries, keys, key_size, value_size; /* heads per group */
    bool causal;
    mask_kind mask_kind;
    double scale;
    const double *q, *k, *v, *mask; /* the mask is [batch, 1, queries, keys] */
} problem;

static void attend_plainly(const problem *p, int64_t row, double *out, double *scores)
{
    const int64_t position = row % p->queries, group = row / p->queries / p->heads;
    double most = -INFINITY, total = 0;
    for (int64_t key = 0; key < p->keys; key++) {
        double score = 0;
        for (int64_t i = 0; i < p->key_size; i++) {
            score += p->q[row * p->key_size + i] * p->k[(group * p->keys + key) * p->key_size + i] *
                     p->scale;
        }
        const int64_t place = (group / p->groups * p->queries + position) * p->keys + key;
        const bool hidden = (p->mask_kind == BOOL_MASK && p->mask[place] == 0) ||
                            (p->causal && key > position + p->keys - p->queries);
        score += p->mask_kind == ADDED_MASK ? p->mask[place] : 0;
        scores[key] = hidden ? -INFINITY : score;
        most = fmax(most, scores[key]);
    }
    for (int64_t key = 0; most > -INFINITY && key < p->keys; key++) {
        scores[key] = exp(scores[key] - most);
        total += scores[key];
    }
    for (int64_t key = 0; total != 0 && key < p->keys; key++) {
        for (int64_t i = 0; i < p->value_size; i++) {
            out[i] += scores[key] / total * p->v[(group * p->keys + key) * p->value_size + i];
        }
    }
}

/* Some rows hide every key, and some all but the last few. */
static sample draw_mask(const problem *p, tn_dtype dtype)
{
    double *values = new_zeros(p->batch * p->queries * p->keys);
    for (int64_t row = 0; row < p->batch * p->queries; row++) {
        const int64_t first = draw_int(0, 2) ? 0 : p->keys - draw_int(0, 2);
        for (int64_t key = 0; key < p->keys; key++) {
            const bool kept = key >= first && draw_int(0, 3) > 0;
            const double added = kept ? (double)draw_int(-2, 2) : -INFINITY;
            values[row * p->keys + key] = p->mask_kind == BOOL_MASK ? kept : added;
        }
    }
    return sample_of(values, p->mask_kind == BOOL_MASK ? TN_BOOL : dtype,
                     TN_SHAPE(p->batch, 1, p->queries, p->keys));
}

static void check(problem p, int dtype_number)
{
    const double tolerances[] = {5e-6, 1e-13, 5e-4, 4e-3};
    const tn_dtype dtype = numeric_dtypes[dtype_number];
    const int64_t rows = p.batch * p.groups * p.heads * p.queries;
    const bool default_scale = draw_int(0, 1);
    p.scale = default_scale ? 1 / sqrt((double)p.key_size) : -0.25;
    p.causal = draw_int(0, 1);
    p.mask_kind = (mask_kind)draw_int(NO_MASK, ADDED_MASK);
    const sample q =
        draw_sample(dtype, TN_SHAPE(p.batch, p.groups * p.heads, p.queries, p.key_size), -2, 2);
    const sample k = draw_sample(dtype, TN_SHAPE(p.batch, p.groups, p.keys, p.key_size), -2, 2);
    const sample v = draw_sample(dtype, TN_SHAPE(p.batch, p.groups, p.keys, p.value_size), -1, 1);
    const sample mask = draw_mask(&p, dtype);
    p.q = q.values;
    p.k = k.values;
    p.v = v.values;
    p.mask = mask.values;
    double *expected = new_zeros(rows * p.value_size), *scores = new_zeros(p.keys);
    for (int64_t row = 0; row < rows; row++) {
        attend_plainly(&p, row, expected + row * p.value_size, scores);
    }
    assert_values(tn_attention(q.tensor, k.tensor, v.tensor,
                               p.mask_kind == NO_MASK ? TN_NO_TENSOR : mask.tensor,
                               default_scale ? TN_NO_SCALAR : TN_FLOAT(p.scale), p.causal),
                  expected, tolerances[dtype_number]);
    forget_samples();
}

static problem draw_problem(int64_t queries, int64_t keys)
{
    return (problem){.batch = draw_int(1, 2),
                     .groups = draw_int(1, 2),
                     .heads = draw_int(1, 3),
                     .queries = queries,
                     .keys = keys,
                     .key_size = draw_int(1, 40),
                     .value_size = draw_int(1, 40)};
}

TEST(short_sequences_match_the_definition)
{
    for (int round = 0; round < 240; round++) {
        const int64_t queries = draw_int(1, round % 3 ? 3 : 40);
        check(draw_problem(queries, draw_int(1, 40)), round % FLOAT_DTYPES);
    }
}

TEST(long_sequences_match_the_definition)
{
    for (int round = 0; round < 16; round++) {
        const int64_t queries = draw_int(60, 150);
        check(draw_problem(queries, draw_int(90, 220)), round % FLOAT_DTYPES);
        check(draw_problem(1, draw_int(1000, 2200)), round % FLOAT_DTYPES);
    }
}

/* Every query is 1, so the keys are the scores. The values are 1, 2, 3. */
static void check_scores(const double *keys, const double *kept, double expected)
{
    for (int64_t queries = 1; queries <= 33; queries += 32) {
        tn_tensor *out = tn_attention(
            tn_ones(TN_SHAPE(1, 1, queries, 1), NULL),
            sample_of(keys, TN_F32, TN_SHAPE(1, 1, 3, 1)).tensor,
            sample_of((double[]){1, 2, 3}, TN_F32, TN_SHAPE(1, 1, 3, 1)).tensor,
            sample_of(kept, TN_BOOL, TN_SHAPE(1, 1, 1, 3)).tensor, TN_NO_SCALAR, false);
        assert_values(tn_slice(out, 2, -1, INT64_MAX, 1), &expected, 0);
    }
}

TEST(extreme_scores_give_nan_only_where_one_is_seen)
{
    check_scores((double[]){1e30, -1e30, 1e30}, (double[]){1, 1, 1}, 2);
    check_scores((double[]){-1e30, -1e30, 0}, (double[]){1, 1, 0}, 1.5);
    check_scores((double[]){NAN, INFINITY, 0}, (double[]){0, 0, 1}, 3);
    check_scores((double[]){0, NAN, 0}, (double[]){1, 1, 1}, NAN);
    check_scores((double[]){NAN, 0, 0}, (double[]){1, 0, 0}, NAN);
    check_scores((double[]){1, 2, 3}, (double[]){0, 0, 0}, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(short_sequences_match_the_definition),
        SAMPLE_TEST(long_sequences_match_the_definition),
        SAMPLE_TEST(extreme_scores_give_nan_only_where_one_is_seen),
    };
    return RUN_ON_EACH_ISA(tests);
}
