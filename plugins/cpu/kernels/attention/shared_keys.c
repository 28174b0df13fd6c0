#include "shared_keys.h"

#include "kernels/product/sums.h"
#include "kernels/simd/totals.h"

/* Keys, or vectors of a value, that have sums of their own in registers. */
enum { TOGETHER = 4 };

/* With 16 registers the queries go two at a time. */
#if VECTOR_BYTES == 64 || defined(__ARM_NEON)
#define MOST_QUERIES 4
#else
#define MOST_QUERIES 2
#endif

/* Keys whose values stay in the cache for all the vectors of a row, and how far ahead they are
 * fetched. */
enum { KEY_BLOCK = 48, AHEAD_KEYS = 24 };

CPU_INLINE void score_keys(tn_dtype stored, int queries, shared_rows s, matrix k)
{
    const int64_t size = cpu_dtype_size(stored), row_bytes = k.row_stride * size;
    for (int64_t key = 0; key < s.keys; key += TOGETHER) {
        const char *rows[TOGETHER];
        vf32 sums[MOST_QUERIES][TOGETHER] = {{{0}}};
#pragma GCC unroll 4
        for (int j = 0; j < TOGETHER; j++) {
            rows[j] = (const char *)k.data + cpu_min(key + j, s.keys - 1) * row_bytes;
        }
        for (int64_t at = 0; at < s.size; at += VF32_LANES) {
#pragma GCC unroll 4
            for (int j = 0; j < TOGETHER; j++) {
                const vf32 part = sums_load(stored, rows[j] + at * size);
                __builtin_prefetch(rows[j] + at * size + AHEAD_KEYS * row_bytes);
#pragma GCC unroll 4
                for (int i = 0; i < queries; i++) {
                    const float *q = (const float *)(s.vectors + i * s.vectors_apart);
                    sums[i][j] = vf32_fma(vf32_load(q + at), part, sums[i][j]);
                }
            }
        }
#pragma GCC unroll 4
        for (int i = 0; i < queries; i++) {
            vf32_store((float *)(s.scores + i * s.scores_apart) + key, vf32_sum_four(sums[i]));
        }
    }
}

/* `vectors` of each value from element `at` on, for keys [first, end). */
CPU_INLINE void add_block(tn_dtype stored, int queries, int vectors, shared_rows s, matrix v,
                          int64_t first, int64_t end, int64_t at)
{
    const int64_t size = cpu_dtype_size(stored), row_bytes = v.row_stride * size;
    vf32 sums[MOST_QUERIES][TOGETHER] = {{{0}}};
    for (int64_t key = first; key < end; key++) {
        const char *row = (const char *)v.data + key * row_bytes + at * size;
#pragma GCC unroll 4
        for (int j = 0; j < vectors; j++) {
            const vf32 part = sums_load(stored, row + j * VF32_LANES * size);
            __builtin_prefetch(row + j * VF32_LANES * size + KEY_BLOCK * row_bytes);
#pragma GCC unroll 4
            for (int i = 0; i < queries; i++) {
                const float weight = ((const float *)(s.scores + i * s.scores_apart))[key];
                sums[i][j] = vf32_fma(vf32_splat(weight), part, sums[i][j]);
            }
        }
    }
#pragma GCC unroll 16
    for (int n = 0; n < queries * vectors; n++) {
        float *to =
            (float *)(s.vectors + n / vectors * s.vectors_apart) + at + n % vectors * VF32_LANES;
        vf32_store(to, vf32_load(to) + sums[n / vectors][n % vectors]);
    }
}

CPU_INLINE void add_values(tn_dtype stored, int queries, shared_rows s, matrix v)
{
    for (int64_t first = 0; first < s.keys; first += KEY_BLOCK) {
        const int64_t end = cpu_min(s.keys, first + KEY_BLOCK);
        int64_t at = 0;
        for (; at + TOGETHER * VF32_LANES <= s.size; at += TOGETHER * VF32_LANES) {
            add_block(stored, queries, TOGETHER, s, v, first, end, at);
        }
        for (; at < s.size; at += VF32_LANES) {
            add_block(stored, queries, 1, s, v, first, end, at);
        }
    }
}

typedef void (*product_of_queries)(tn_dtype stored, int queries, shared_rows s, matrix x);

CPU_INLINE void for_some_queries(product_of_queries multiply, tn_dtype stored, shared_rows s,
                                 matrix x)
{
    s.queries >= MOST_QUERIES ? multiply(stored, MOST_QUERIES, s, x)
    : s.queries == 1          ? multiply(stored, 1, s, x)
    : s.queries == 2          ? multiply(stored, 2, s, x)
                              : multiply(stored, MOST_QUERIES - 1, s, x);
}

CPU_INLINE void for_all_queries(product_of_queries multiply, tn_dtype dtype, shared_rows s,
                                matrix x)
{
    for (; s.queries > 0; s.queries -= MOST_QUERIES) {
        dtype == TN_F16    ? for_some_queries(multiply, TN_F16, s, x)
        : dtype == TN_BF16 ? for_some_queries(multiply, TN_BF16, s, x)
                           : for_some_queries(multiply, TN_F32, s, x);
        s.vectors += MOST_QUERIES * s.vectors_apart;
        s.scores += MOST_QUERIES * s.scores_apart;
    }
}

void shared_scores(const shared_rows *s, matrix k, tn_dtype dtype)
{
    for_all_queries(score_keys, dtype, *s, k);
}

void shared_values(const shared_rows *s, matrix v, tn_dtype dtype)
{
    for_all_queries(add_values, dtype, *s, v);
}
