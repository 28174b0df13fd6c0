/* The product that every method of convolution comes down to: c = a b on one thread, for an `a`
 * that is read where it lies and a `b` that is in the cache.
 *
 * b is a row of *panels*, each a dense matrix that is a few vectors wide. A few rows of a times one
 * panel are summed in registers. */
#ifndef CPU_SHEET_H
#define CPU_SHEET_H

#include "kernels/image/finish.h"

/* The sums, a row of the panel and an element of `a` fill 32 or 16 registers. */
#if VECTOR_BYTES == 64 || defined(__aarch64__)
enum { SHEET_ROWS = 8, SHEET_VECTORS = 3 };
#else
enum { SHEET_ROWS = 6, SHEET_VECTORS = 2 };
#endif

/* The terms in which a line is fetched for each row. */
#define STRETCH ((int64_t)2 * SHEET_ROWS)

/* What a and b hold. A pair is two bf16 values that follow each other in the depth, and counts as
 * one term. Only the build for AVX-512 has code for those. */
typedef enum sheet_terms { TERMS_F32, TERMS_F64, TERMS_PAIRS, TERMS_KINDS } sheet_terms;

static inline sheet_terms sheet_terms_of(tn_dtype dtype)
{
    return dtype == TN_F64 ? TERMS_F64 : TERMS_F32;
}

/* Steps are in bytes. */
typedef struct sheet {
    sheet_terms terms;
    int64_t rows, depth, columns;
    const char *a;
    int64_t a_row;
    /* With more than one, a row of a is several runs, each of `depth` terms and `a_run` apart. */
    int64_t runs, a_run;
    const char *b;
    char *c;
    int64_t c_row;
    bool add;                 /* to what c holds */
    const char *bias;         /* NULL, or a sum for each row */
    const char *column_bias;  /* or else for each column, up to a whole vector */
    const cpu_finish *finish; /* or NULL */
    /* What comes from far away is fetched ahead of its use: each few rows fetch those `a_ahead`
     * bytes further on, or else all rows share the fetching of as much as b has from `b_ahead` on.
     */
    int64_t a_ahead;
    const char *b_ahead;
    /* Unless it is 0, `b_ahead` is rows that lie so far apart, each of `ahead_bytes`. Each few rows
     * of a then fetch one of those for every STRETCH terms. */
    int64_t ahead_row, ahead_bytes;
    bool c_is_far;
    intptr_t residual_distance; /* from c to more that is fetched, or 0 */
} sheet;

/* The width of the next panel when `left` vectors remain. It avoids a last one that is too narrow
 * to hide latency. */
static inline int64_t panel_vectors(int64_t left)
{
    return left == 4 ? 2 : cpu_min(left, SHEET_VECTORS);
}

/* Widens `from` [rows, columns] into the panels of a b of this depth, from row `first` on, with
 * zeros after the last column. */
#define sheet_pack CPU_PER_ISA(sheet_pack)
void sheet_pack(char *panels, int64_t depth, int64_t first, matrix from, tn_dtype dtype,
                int64_t rows, int64_t columns);

/* Gives the bytes that it fetched from `b_ahead` on. */
#define sheet_multiply CPU_PER_ISA(sheet_multiply)
int64_t sheet_multiply(const sheet *s);

/* The same for too few columns to fill a vector. Here b is those columns, one after the other, each
 * with zeros up to a whole number of vectors. Nothing is fetched. */
#define sheet_multiply_columns CPU_PER_ISA(sheet_multiply_columns)
void sheet_multiply_columns(const sheet *s);

#endif
