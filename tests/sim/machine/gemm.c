/* The product behind both BLAS libraries, from the definition of GEMM. */
#include <immintrin.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "machine/machine.h"

static const int64_t sizes[] = {
    [SIM_F16] = 2, [SIM_BF16] = 2, [SIM_F32] = 4, [SIM_TF32] = 4, [SIM_F64] = 8};

double sim_get(sim_type type, const void *data, int64_t at)
{
    if (type == SIM_F64 || type == SIM_F32 || type == SIM_TF32) {
        return type == SIM_F64 ? ((const double *)data)[at] : ((const float *)data)[at];
    }
    const uint32_t bits = ((const uint16_t *)data)[at], widened = bits << 16;
    float value = 0;
    memcpy(&value, &widened, sizeof value);
    return type == SIM_F16 ? _cvtsh_ss((unsigned short)bits) : value;
}

/* An element of A or B, as the multiplier sees it. TF32 has 11 bits. */
static double factor(sim_type type, const void *data, int64_t at)
{
    int exponent = 0;
    const double value = sim_get(type, data, at);
    if (type != SIM_TF32) {
        return value;
    }
    const double fraction = frexp(value, &exponent);
    return ldexp(rint(ldexp(fraction, 11)), exponent - 11);
}

void sim_put(sim_type type, void *data, int64_t at, double value)
{
    const float single = (float)value;
    uint32_t bits = 0;
    memcpy(&bits, &single, sizeof bits);
    if (type == SIM_F64) {
        ((double *)data)[at] = value;
    } else if (type == SIM_F32 || type == SIM_TF32) {
        ((float *)data)[at] = single;
    } else if (type == SIM_F16) {
        ((uint16_t *)data)[at] = _cvtss_sh(single, 0);
    } else {
        ((uint16_t *)data)[at] =
            single != single ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    }
}

/* One matrix of a batch, where op(matrix) is rows x columns. All of it must be in one buffer. */
static void *reach(const sim_context *context, const sim_gemm *gemm, const sim_matrix *matrix,
                   int64_t batch, int64_t rows, int64_t columns)
{
    const int64_t count =
        matrix->transposed ? (rows - 1) * matrix->ld + columns : (columns - 1) * matrix->ld + rows;
    const int64_t size = sizes[gemm->type];
    void *data = sim_reach(context, (const char *)matrix->address + batch * matrix->stride * size,
                           (size_t)(count * size), false);
    if (!data || (uintptr_t)data % (size_t)size != 0) {
        sim_misuse(
            "a matrix of a product is not all in one buffer of its device, or is misaligned");
    }
    return data;
}

static int64_t place(const sim_matrix *matrix, int64_t row, int64_t column)
{
    return matrix->transposed ? row * matrix->ld + column : column * matrix->ld + row;
}

static double dot(const double *a, const double *b, int64_t count)
{
    double total = 0;
#pragma omp simd reduction(+ : total)
    for (int64_t i = 0; i < count; i++) {
        total += a[i] * b[i];
    }
    return total;
}

static void run_gemm(sim_context *context, void *payload)
{
    const sim_gemm *gemm = payload;
    const int64_t m = gemm->m, n = gemm->n, k = gemm->k;
    double *row = malloc((size_t)((n + 1) * k) * sizeof *row);
    if (!row) {
        sim_misuse("out of host memory");
    }
    double *columns = row + k;
    for (int64_t batch = 0; batch < gemm->batches; batch++) {
        const void *a = reach(context, gemm, &gemm->a, batch, m, k);
        const void *b = reach(context, gemm, &gemm->b, batch, k, n);
        void *c = reach(context, gemm, &gemm->c, batch, m, n);
        for (int64_t at = 0; at < n * k; at++) {
            columns[at] = factor(gemm->type, b, place(&gemm->b, at % k, at / k));
        }
        for (int64_t i = 0; i < m; i++) {
            for (int64_t deep = 0; deep < k; deep++) {
                row[deep] = factor(gemm->type, a, place(&gemm->a, i, deep));
            }
            for (int64_t j = 0; j < n; j++) {
                const int64_t at = place(&gemm->c, i, j);
                const double kept = gemm->beta == 0 ? 0 : gemm->beta * sim_get(gemm->type, c, at);
                sim_put(gemm->type, c, at, gemm->alpha * dot(row, columns + j * k, k) + kept);
            }
        }
    }
    free(row);
}

int sim_blas_create(sim_vendor vendor, void *handle_out)
{
    sim_context *context = sim_current[vendor] ? sim_current[vendor]() : NULL;
    const int code = sim_unsafe_call(context);
    return code ? code : sim_create(context, SIM_BLAS, sizeof(sim_blas), handle_out);
}

/* It frees the library's own memory. */
int sim_blas_destroy(sim_blas *blas)
{
    const int code = sim_unsafe_call(blas->object.context);
    if (code == SIM_OK) {
        sim_destroy(blas);
    }
    return code;
}

int sim_blas_set_workspace(sim_blas *blas, const void *workspace, size_t bytes)
{
    if ((uintptr_t)workspace % 256 != 0) {
        return SIM_INVALID_VALUE;
    }
    blas->workspace = workspace;
    blas->workspace_bytes = bytes;
    return SIM_OK;
}

/* The libraries allocate for some products and not for others, so here every product may. */
static int find_workspace(const sim_blas *blas)
{
    if (!blas->workspace) {
        return sim_forbid_on_stream(blas->stream, SIM_CAPTURE_UNSUPPORTED);
    }
    if (!sim_reach(blas->object.context, blas->workspace, blas->workspace_bytes, false)) {
        sim_misuse("the workspace of a product is not all in one buffer of its device");
    }
    return SIM_OK;
}

int sim_blas_gemm(sim_blas *blas, sim_gemm gemm, const void *alpha, const void *beta)
{
    const sim_context *context = blas->object.context;
    if (gemm.m < 0 || gemm.n < 0 || gemm.k < 0 || gemm.batches < 0 || gemm.c.ld < gemm.m ||
        gemm.a.ld < (gemm.a.transposed ? gemm.k : gemm.m) ||
        gemm.b.ld < (gemm.b.transposed ? gemm.n : gemm.k)) {
        return SIM_INVALID_VALUE;
    }
    if (context != sim_current[context->vendor]() || !blas->reproducible) {
        sim_misuse("a product ran with another device current, or without the exact mode");
    }
    if (gemm.batches > 1 && gemm.c.stride < (int64_t)gemm.c.ld * (gemm.n - 1) + gemm.m) {
        sim_misuse("the results of a batch of products overlap");
    }
    gemm.alpha = sim_get(gemm.type == SIM_F64 ? SIM_F64 : SIM_F32, alpha, 0);
    gemm.beta = sim_get(gemm.type == SIM_F64 ? SIM_F64 : SIM_F32, beta, 0);
    const void *const used[] = {gemm.a.address, gemm.b.address, gemm.c.address, blas->workspace};
    for (size_t i = 0; i < sizeof used / sizeof used[0]; i++) {
        sim_need_buffer(blas->stream, used[i]);
    }
    sim_need_handle(blas->stream, blas);
    const int code = find_workspace(blas);
    return code ? code : sim_enqueue_kernel(context, blas->stream, run_gemm, &gemm, sizeof gemm);
}
