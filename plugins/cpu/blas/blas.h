/* The plugin's private copy of OpenBLAS. It runs on the calling thread alone, and any number of
 * threads may call it. In a build without OpenBLAS, absent.c stands in and takes no product. */
#ifndef CPU_BLAS_H
#define CPU_BLAS_H

#include <tenon/plugin.h>

/* Element (i, j) is `i * row_stride + j * column_stride` elements from `data`. */
typedef struct matrix {
    const void *data;
    int64_t row_stride, column_stride;
} matrix;

/* c[m, n] = a[m, k] b[k, n], where the rows of c are dense and `c_stride` apart. */
typedef struct product {
    tn_dtype dtype;
    int64_t m, n, k;
    matrix a, b;
    void *c;
    int64_t c_stride;
    tn_dtype b_dtype; /* f16 or bf16 for such a b beside f32, and else NONE */
} product;

static inline tn_dtype dtype_of_b(const product *p)
{
    return p->b_dtype ? p->b_dtype : p->dtype;
}

extern const bool blas_is_present;

/* The plugin's, which says so if OpenBLAS is absent. */
extern const char blas_plugin_description[];

/* Comes before any product, and makes room for callers on that many CPUs. */
void blas_start(long cpus);

/* Whether BLAS can read and write the operands where they lie: f32 or f64, each row-major or
 * column-major, with sizes and strides that its 32-bit ints hold. */
bool blas_takes(const product *p);

/* Computes a product that BLAS takes, adding it to c if `add`. False if there was no memory for
 * the workspace. */
TN_MUST_USE bool blas_multiply(const product *p, bool add);

#endif
