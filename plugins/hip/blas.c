/* host/blas.h on rocBLAS. Not every distribution packages its header, so the few functions are
 * declared here, from its reference manual. Its enums are ints, and so is rocblas_int. */
#include "host/blas.h"

#include <hip/hip_version.h>
#include <stdio.h>
#include <stdlib.h>

#include "host/process.h"
#include "tensile.h"

/* It must be one that uses the same HIP runtime as the plugin. */
static const char *const paths[] = {
#if HIP_VERSION_MAJOR <= 5
    "librocblas.so.0", "librocblas.so.3",
#elif HIP_VERSION_MAJOR == 6
    "librocblas.so.4",
#else
    "librocblas.so.5",
#endif
    NULL};
const gpu_blas_vendor gpu_this_blas = {.name = "rocBLAS", .paths = paths};

enum { OPERATION_NONE = 111, OPERATION_TRANSPOSE = 112 };
enum { TYPE_F16 = 150, TYPE_F32 = 151, TYPE_F64 = 152, TYPE_BF16 = 168 };
enum { STATUS_NOT_IMPLEMENTED = 2, STATUS_MEMORY_ERROR = 5, STATUS_ARCH_MISMATCH = 15 };
enum { ALGORITHM_STANDARD = 0, ATOMICS_NOT_ALLOWED = 0 };

static const char *const names[] = {"rocblas_create_handle",
                                    "rocblas_destroy_handle",
                                    "rocblas_set_stream",
                                    "rocblas_set_workspace",
                                    "rocblas_set_atomics_mode",
                                    "rocblas_gemm_strided_batched_ex",
                                    NULL};

struct gpu_blas {
    struct {
        int (*create_handle)(void **handle);
        int (*destroy_handle)(void *handle);
        int (*set_stream)(void *handle, void *stream);
        int (*set_workspace)(void *handle, void *address, size_t bytes);
        int (*set_atomics_mode)(void *handle, int mode);
        int (*gemm)(void *handle, int op_a, int op_b, int m, int n, int k, const void *alpha,
                    const void *a, int a_type, int lda, int64_t stride_a, const void *b, int b_type,
                    int ldb, int64_t stride_b, const void *beta, const void *c, int c_type, int ldc,
                    int64_t stride_c, void *d, int d_type, int ldd, int64_t stride_d, int batches,
                    int compute_type, int algorithm, int32_t solution, uint32_t flags);
    } call;
    void *handle;
};

gpu_blas *gpu_blas_start(void *library, const gpu_card *card, void *stream, void *workspace,
                         gpu_reason *why)
{
    if (!hip_rocblas_has_kernels(library, card, why)) {
        return NULL;
    }
    gpu_blas *blas = calloc(1, sizeof *blas);
    int status = blas ? 0 : STATUS_MEMORY_ERROR;
    if (blas && !gpu_library_bind(library, names, &blas->call, why)) {
        free(blas);
        return NULL;
    }
    if (status == 0 && (status = blas->call.create_handle(&blas->handle)) == 0) {
        status = blas->call.set_stream(blas->handle, stream);
        if (status == 0 && workspace) {
            status = blas->call.set_workspace(blas->handle, workspace, GPU_WORKSPACE_BYTES);
        }
        /* So that every run gives the same bits. */
        status = status ? status : blas->call.set_atomics_mode(blas->handle, ATOMICS_NOT_ALLOWED);
        if (status == 0) {
            return blas;
        }
        gpu_blas_stop(blas);
    }
    free(blas);
    snprintf(why->text, sizeof why->text, "it did not start (status %d)", status);
    return NULL;
}

void gpu_blas_stop(gpu_blas *blas)
{
    blas->call.destroy_handle(blas->handle);
}

tn_status gpu_blas_gemm(gpu_blas *blas, const gpu_gemm *gemm)
{
    static const int types[] = {
        [TN_F64] = TYPE_F64, [TN_F32] = TYPE_F32, [TN_F16] = TYPE_F16, [TN_BF16] = TYPE_BF16};
    const int type = types[gemm->dtype];
    const int status = blas->call.gemm(
        blas->handle, gemm->transpose_a ? OPERATION_TRANSPOSE : OPERATION_NONE,
        gemm->transpose_b ? OPERATION_TRANSPOSE : OPERATION_NONE, gemm->m, gemm->n, gemm->k,
        gpu_blas_constant(gemm->dtype, true), gemm->a, type, gemm->lda, gemm->stride_a, gemm->b,
        type, gemm->ldb, gemm->stride_b, gpu_blas_constant(gemm->dtype, gemm->accumulate), gemm->c,
        type, gemm->ldc, gemm->stride_c, gemm->c, type, gemm->ldc, gemm->stride_c, gemm->batches,
        types[gpu_compute_dtype(gemm->dtype)], ALGORITHM_STANDARD, 0, 0);
    if (status == STATUS_NOT_IMPLEMENTED || status == STATUS_ARCH_MISMATCH) {
        return TN_DECLINED;
    }
    return gpu_blas_check(status, status == STATUS_MEMORY_ERROR);
}
