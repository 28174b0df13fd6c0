/* host/blas.h on cuBLAS. */
#include "host/blas.h"

#include <cublas_v2.h>
#include <stdio.h>
#include <stdlib.h>

#include "host/process.h"

#define LIBRARY "libcublas.so." GPU_QUOTE_VALUE(CUBLAS_VER_MAJOR)

static const char *const paths[] = {LIBRARY, NULL};
const gpu_blas_vendor gpu_this_blas = {.name = "cuBLAS", .paths = paths, .has_tf32 = true};

/* clang-format off */
#define FUNCTIONS(X) \
    X(cublasCreate) X(cublasDestroy) X(cublasSetStream) X(cublasSetWorkspace) X(cublasSetMathMode) \
    X(cublasGemmEx) X(cublasGemmStridedBatchedEx)
/* clang-format on */

struct gpu_blas {
    struct {
        FUNCTIONS(GPU_FUNCTION_POINTER)
    } call;
    cublasHandle_t handle;
};

gpu_blas *gpu_blas_start(void *library, const gpu_card *card, void *stream, void *workspace,
                         gpu_reason *why)
{
    static const char *const names[] = {FUNCTIONS(GPU_FUNCTION_NAME) NULL};
    (void)card;
    gpu_blas blas = {0};
    if (!gpu_library_bind(library, names, &blas.call, why)) {
        return NULL;
    }
    cublasStatus_t status = blas.call.cublasCreate(&blas.handle);
    const bool created = status == CUBLAS_STATUS_SUCCESS;
    status = status ? status : blas.call.cublasSetStream(blas.handle, stream);
    /* After the stream, since setting that forgets the workspace. */
    if (status == CUBLAS_STATUS_SUCCESS && workspace) {
        status = blas.call.cublasSetWorkspace(blas.handle, workspace, GPU_WORKSPACE_BYTES);
    }
    /* Else a product of halves that is split along k adds its parts in half precision. */
    status = status ? status
                    : blas.call.cublasSetMathMode(blas.handle,
                                                  CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
    gpu_blas *started = status ? NULL : malloc(sizeof *started);
    if (started) {
        *started = blas;
        return started;
    }
    if (created) {
        gpu_blas_stop(&blas);
    }
    snprintf(why->text, sizeof why->text, "it did not start (status %d)",
             status ? (int)status : (int)CUBLAS_STATUS_ALLOC_FAILED);
    return NULL;
}

void gpu_blas_stop(gpu_blas *blas)
{
    blas->call.cublasDestroy(blas->handle);
}

tn_status gpu_blas_gemm(gpu_blas *blas, const gpu_gemm *gemm)
{
    static const cudaDataType types[] = {[TN_F64] = CUDA_R_64F,
                                         [TN_F32] = CUDA_R_32F,
                                         [TN_F16] = CUDA_R_16F,
                                         [TN_BF16] = CUDA_R_16BF};
    const cudaDataType type = types[gemm->dtype];
    const cublasComputeType_t compute = gemm->dtype == TN_F64 ? CUBLAS_COMPUTE_64F
                                        : gemm->tf32          ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                              : CUBLAS_COMPUTE_32F;
    const cublasOperation_t op_a = gemm->transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N;
    const cublasOperation_t op_b = gemm->transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N;
    const void *alpha = gpu_blas_constant(gemm->dtype, true);
    const void *beta = gpu_blas_constant(gemm->dtype, gemm->accumulate);
    const cublasStatus_t status =
        gemm->batches == 1
            ? blas->call.cublasGemmEx(blas->handle, op_a, op_b, gemm->m, gemm->n, gemm->k, alpha,
                                      gemm->a, type, gemm->lda, gemm->b, type, gemm->ldb, beta,
                                      gemm->c, type, gemm->ldc, compute, CUBLAS_GEMM_DEFAULT)
            : blas->call.cublasGemmStridedBatchedEx(
                  blas->handle, op_a, op_b, gemm->m, gemm->n, gemm->k, alpha, gemm->a, type,
                  gemm->lda, gemm->stride_a, gemm->b, type, gemm->ldb, gemm->stride_b, beta,
                  gemm->c, type, gemm->ldc, gemm->stride_c, gemm->batches, compute,
                  CUBLAS_GEMM_DEFAULT);
    if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ARCH_MISMATCH) {
        return TN_DECLINED;
    }
    return gpu_blas_check((int)status, status == CUBLAS_STATUS_ALLOC_FAILED);
}
