/* Matrix products on the vendor's BLAS library, which is opened when the first is asked for. */
#ifndef GPU_BLAS_H
#define GPU_BLAS_H

#include "host/device.h"
#include "host/library.h"

/* A batch of products as BLAS states them, in column-major order: c = a b, or c += a b. */
typedef struct gpu_gemm {
    tn_dtype dtype;
    bool transpose_a, transpose_b, accumulate, tf32;
    int m, n, k, batches;
    const void *a, *b;
    void *c;
    int lda, ldb, ldc;
    int64_t stride_a, stride_b, stride_c;
} gpu_gemm;

/* The library on one stream. The vendor's folder defines it, and these. */
typedef struct gpu_blas gpu_blas;

typedef struct gpu_blas_vendor {
    const char *name;
    const char *const *paths; /* where to look, ending with NULL */
    bool has_tf32;
} gpu_blas_vendor;

extern const gpu_blas_vendor gpu_this_blas;

/* What NVIDIA advises for its largest chips, and what rocBLAS usually allocates by itself. */
enum { GPU_WORKSPACE_BYTES = 32 << 20 };

/* On an entered device. NULL, with the reason, if the library cannot serve the card. The caller
 * stops the result, and then calls free() on it. With a workspace, products allocate nothing. */
gpu_blas *gpu_blas_start(void *library, const gpu_card *card, void *stream, void *workspace,
                         gpu_reason *why);
void gpu_blas_stop(gpu_blas *blas);

/* TN_DECLINED if the library lacks the dtype on this device. It accumulates in f32 or f64. */
tn_status gpu_blas_gemm(gpu_blas *blas, const gpu_gemm *gemm);

/* The rest is shared. Alpha or beta, in the type in which a product of `dtype` accumulates: */
const void *gpu_blas_constant(tn_dtype dtype, bool one);

/* TN_OK for the library's status 0, else a failure. */
tn_status gpu_blas_check(int status, bool out_of_memory);

/* Sets `*ready` to whether products of `dtype` can go to the library. */
tn_status gpu_blas_prepare(const tn_call *call, tn_dtype dtype, bool *ready);

/* Before a capture: starts the library on the stream's recorder, if the stream itself uses it. The
 * two share a workspace, since what is recorded runs on the stream. */
tn_status gpu_blas_prepare_recorder(const tn_context *at);

/* gpu_blas_gemm, on the stream of a call for which it is ready. */
tn_status gpu_blas_run(const tn_call *call, gpu_gemm *gemm);

#endif
