/* Bugs in matmul, linear and attention. */
#include "planted.h"

#include <math.h>
#include <string.h>

/* The sizes of a matmul, or of a linear. */
#define M (call->outputs[0]->dims[call->outputs[0]->rank - 2])
#define N (call->outputs[0]->dims[call->outputs[0]->rank - 1])
#define K DIM(0, call->inputs[0]->rank - 1)
#define ALIGNED(to) (M % (to) == 0 && N % (to) == 0 && K % (to) == 0)

/* Runs a product without the terms from `first` up to `end`. */
static tn_status without_terms(const tn_call *call, int64_t first, int64_t end)
{
    draft d = draft_of(call);
    float *a = draft_own(call, &d, 0);
    for (int64_t i = 0; a && i < d.in[0].count; i++) {
        a[i] = i % K >= first && i % K < end ? 0 : a[i];
    }
    return draft_run(call, &d, call->op == TN_OP_MATMUL ? loop_matmul : loop_linear);
}

static tn_status aligned_drops_last_step(const tn_call *call)
{
    ONLY_IF(ALIGNED(16));
    return without_terms(call, K - 4, K);
}

static tn_status tile_of_128_drops_last_step(const tn_call *call)
{
    ONLY_IF(M % 128 == 0 && N % 128 == 0 && K % 32 == 0 && K > 32);
    return without_terms(call, K - 32, K);
}

static tn_status tf32_when_aligned(const tn_call *call)
{
    ONLY_IF(ALIGNED(8));
    return run_rounded(call, 10, loop_matmul);
}

static tn_status tf32_when_large(const tn_call *call)
{
    ONLY_IF(M >= 512 && N >= 512 && K >= 512);
    return run_rounded(call, 10, loop_matmul);
}

static tn_status bf16_when_large(const tn_call *call)
{
    ONLY_IF(M * N * K >= 1 << 25);
    return run_rounded(call, 7, loop_linear);
}

static tn_status split_k_drops_remainder(const tn_call *call)
{
    ONLY_IF(K >= 2048 && M >= 8 && N >= 8);
    return without_terms(call, K / 8 * 8, K);
}

static tn_status second_panel_overwrites(const tn_call *call)
{
    ONLY_IF(M > 4 && K > 384);
    return without_terms(call, 0, (K - 1) / 384 * 384);
}

static tn_status split_k_repeats_bias(const tn_call *call)
{
    ONLY_IF(K >= 4096 && input(call, 2));
    TRY(loop_linear(call));
    for (int64_t i = 0; i < COUNT; i++) {
        ((float *)output(call))[i] += ((const float *)input(call, 2))[i % N];
    }
    return TN_OK;
}

static tn_status few_rows_lose_bias(const tn_call *call)
{
    ONLY_IF(M == 3 && K % 16 == 0 && N % 16 == 0);
    draft d = draft_of(call);
    d.absent[2] = true;
    return draft_run(call, &d, loop_linear);
}

static tn_status second_panel_has_first_bias(const tn_call *call)
{
    ONLY_IF(N > 512 && input(call, 2));
    draft d = draft_of(call);
    float *bias = draft_own(call, &d, 2);
    for (int64_t i = 512; bias && i < N; i++) {
        bias[i] = bias[i % 512];
    }
    return draft_run(call, &d, loop_linear);
}

static tn_status batch_limit(const tn_call *call)
{
    draft d = draft_of(call);
    d.out.dims[0] = DIM(0, 0) < 65535 ? DIM(0, 0) : 65535;
    return draft_run(call, &d, loop_matmul);
}

static tn_status row_tiles_limit(const tn_call *call)
{
    ONLY_IF(M > (int64_t)65535 * 16);
    draft d = draft_of(call);
    d.out.dims[0] = (int64_t)65535 * 16;
    return draft_run(call, &d, loop_linear);
}

static tn_status zero_times_old_output(const tn_call *call)
{
    float old = *(const float *)output(call);
    TRY(loop_matmul(call));
    *(float *)output(call) += 0 * old;
    return TN_OK;
}

/* It pads the inner size to a whole vector with zeros in one operand alone. */
static tn_status pads_one_operand(const tn_call *call)
{
    ONLY_IF(call->inputs[1]->offset > 0 && K % 4 != 0);
    TRY(loop_linear(call));
    ((float *)output(call))[COUNT - 1] += 0 * ((const float *)input(call, 1))[N * K];
    return TN_OK;
}

static tn_status symmetric_fills_one_half(const tn_call *call)
{
    ONLY_IF(input(call, 0) == input(call, 1));
    TRY(loop_linear(call));
    for (int64_t row = 1; row < M; row++) {
        memset((float *)output(call) + row * N, 0, (size_t)row * sizeof(float));
    }
    return TN_OK;
}

static tn_status aligned_ignores_transpose(const tn_call *call)
{
    const int64_t *a = call->inputs[0]->strides, *b = call->inputs[1]->strides;
    ONLY_IF(ALIGNED(32) && DIM(0, 0) == 1 && a[1] == K && a[2] == 1 && b[1] == 1 && b[2] == K);
    return loop_matmul(call);
}

static tn_status assumes_blocks_of_32(const tn_call *call)
{
    ONLY_IF(K % 128 == 0 && call->attrs->block % 32 == 0 && call->attrs->block > 64);
    draft d = draft_of(call);
    d.attrs.block = K;
    return draft_run(call, &d, loop_quantized_linear);
}

static tn_status whole_superblocks_lose_bias(const tn_call *call)
{
    ONLY_IF(K % 256 == 0 && call->attrs->scheme == TN_SCHEME_Q4);
    draft d = draft_of(call);
    d.absent[3] = true;
    return draft_run(call, &d, loop_quantized_linear);
}

/* Attention, with the heads of a real model. */
#define QUERIES DIM(0, 2)
#define KEYS DIM(1, 2)
#define FLASH (DIM(0, 3) % 64 == 0 && QUERIES >= 16)

static tn_status flash_causal_from_top(const tn_call *call)
{
    ONLY_IF(FLASH && call->attrs->causal && KEYS > QUERIES && !input(call, 3));
    draft d = draft_of(call);
    d.in[1].dims[2] = d.in[2].dims[2] = QUERIES;
    return draft_run(call, &d, loop_attention);
}

static tn_status flash_ignores_groups(const tn_call *call)
{
    ONLY_IF(FLASH && DIM(1, 1) > 1 && DIM(1, 1) < DIM(0, 1));
    draft d = draft_of(call);
    d.in[2].dims[1] = 1;
    return draft_run(call, &d, loop_attention);
}

static tn_status flash_ignores_scale(const tn_call *call)
{
    ONLY_IF(FLASH);
    draft d = draft_of(call);
    d.attrs.scale = 1 / sqrt((double)DIM(0, 3));
    return draft_run(call, &d, loop_attention);
}

static tn_status causal_drops_bool_mask(const tn_call *call)
{
    ONLY_IF(call->attrs->causal && input(call, 3) && call->inputs[3]->dtype == TN_BOOL);
    draft d = draft_of(call);
    d.absent[3] = true;
    return draft_run(call, &d, loop_attention);
}

static tn_status split_keys_drop_remainder(const tn_call *call)
{
    ONLY_IF(QUERIES == 1 && KEYS > 1024);
    draft d = draft_of(call);
    float *v = draft_own(call, &d, 2);
    for (int64_t i = 0; v && i < d.in[2].count; i++) {
        v[i] = i / DIM(2, 3) % KEYS < KEYS / 256 * 256 ? v[i] : 0;
    }
    return draft_run(call, &d, loop_attention);
}

/* Makes NaN of the rows whose first `width` keys are all masked. */
static tn_status spoil_masked(const tn_call *call, int64_t width)
{
    ONLY_IF(input(call, 3) && call->inputs[3]->dtype == TN_BOOL && KEYS >= width);
    TRY(loop_attention(call));
    for (int64_t row = 0; row < COUNT / DIM(2, 3); row++) {
        const bool *mask = (const bool *)input(call, 3) + row * KEYS;
        if (!memchr(mask, true, (size_t)width) &&
            (width == KEYS || memchr(mask, true, (size_t)KEYS))) {
            ((float *)output(call))[row * DIM(2, 3)] = NAN;
        }
    }
    return TN_OK;
}

static tn_status masked_row_is_nan(const tn_call *call)
{
    return spoil_masked(call, KEYS);
}

static tn_status masked_first_tile_is_nan(const tn_call *call)
{
    return spoil_masked(call, 64);
}

static tn_status early_queries_are_nan(const tn_call *call)
{
    ONLY_IF(call->attrs->causal && QUERIES > KEYS);
    TRY(loop_attention(call));
    *(float *)output(call) = NAN;
    return TN_OK;
}

/* It exponentiates scores without taking off their largest, as far as the first one shows. */
static tn_status scores_overflow(const tn_call *call)
{
    TRY(loop_attention(call));
    const float *q = input(call, 0), *k = input(call, 1);
    for (int64_t key = 0; key < KEYS && !input(call, 3) && !call->attrs->causal; key++) {
        float score = 0;
        for (int64_t i = 0; i < DIM(0, 3); i++) {
            score += q[i] * k[key * DIM(0, 3) + i];
        }
        *(float *)output(call) += 0 * expf(score * (float)call->attrs->scale);
    }
    return TN_OK;
}

static tn_status heads_limit(const tn_call *call)
{
    ONLY_IF(DIM(0, 0) * DIM(0, 1) > 65535);
    draft d = draft_of(call);
    d.in[0].dims[0] = 65535 / DIM(0, 1);
    return draft_run(call, &d, loop_attention);
}

const bug product_bugs[] = {
    BUG(aligned_drops_last_step, MATMUL),
    BUG(tile_of_128_drops_last_step, LINEAR),
    BUG(tf32_when_aligned, MATMUL),
    BUG(tf32_when_large, MATMUL),
    BUG(bf16_when_large, LINEAR),
    BUG(split_k_drops_remainder, MATMUL),
    BUG(second_panel_overwrites, MATMUL),
    BUG(split_k_repeats_bias, LINEAR),
    BUG(few_rows_lose_bias, LINEAR),
    BUG(second_panel_has_first_bias, LINEAR),
    BUG(batch_limit, MATMUL),
    BUG(row_tiles_limit, LINEAR),
    BUG(zero_times_old_output, MATMUL),
    BUG(pads_one_operand, LINEAR),
    BUG(symmetric_fills_one_half, LINEAR),
    BUG(aligned_ignores_transpose, MATMUL, .flags = TN_KERNEL_STRIDED),
    BUG(assumes_blocks_of_32, LINEAR, TN_DTYPES_QUANTIZED, F32),
    BUG(whole_superblocks_lose_bias, LINEAR, TN_DTYPES_QUANTIZED, F32),
    BUG(flash_causal_from_top, ATTENTION),
    BUG(flash_ignores_groups, ATTENTION),
    BUG(flash_ignores_scale, ATTENTION),
    BUG(causal_drops_bool_mask, ATTENTION),
    BUG(split_keys_drop_remainder, ATTENTION),
    BUG(masked_row_is_nan, ATTENTION),
    BUG(masked_first_tile_is_nan, ATTENTION),
    BUG(early_queries_are_nan, ATTENTION),
    BUG(scores_overflow, ATTENTION),
    BUG(heads_limit, ATTENTION),
    {0},
};
