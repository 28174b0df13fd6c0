/* Bugs in reductions, scans, sorts, norms and indexing. */
#include "planted.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define LENGTH DIM(0, 1)
#define IS_ROWS (DIM(0, 2) == 1)

static float one_pass_moment(const float *x, int64_t length, float *mean)
{
    float sum = 0, squares = 0;
    for (int64_t i = 0; i < length; i++) {
        sum += x[i];
        squares += x[i] * x[i];
    }
    *mean = sum / (float)length;
    return fmaxf(squares / (float)length - *mean * *mean, 0) + 0 * squares;
}

static tn_status one_pass_variance(const tn_call *call)
{
    ONLY_IF(IS_ROWS && call->attrs->correction == 0 && LENGTH > 8 && LENGTH < 1000);
    for (int64_t row = 0; row < COUNT; row++) {
        float mean = 0;
        ((float *)output(call))[row] =
            one_pass_moment((const float *)input(call, 0) + row * LENGTH, LENGTH, &mean);
    }
    return TN_OK;
}

static tn_status one_pass_layer_norm(const tn_call *call)
{
    ONLY_IF(LENGTH % 32 == 0);
    const float *x = input(call, 0), *weight = input(call, 1), *bias = input(call, 2);
    float mean = 0, variance = 0;
    for (int64_t i = 0; i < COUNT; i++) {
        variance = i % LENGTH ? variance : one_pass_moment(x + i, LENGTH, &mean);
        ((float *)output(call))[i] = (x[i] - mean) / sqrtf(variance + (float)call->attrs->eps) *
                                         (weight ? weight[i % LENGTH] : 1) +
                                     (bias ? bias[i % LENGTH] : 0);
    }
    return TN_OK;
}

static tn_status fused_norm_has_own_eps(const tn_call *call)
{
    ONLY_IF(input(call, 1) && LENGTH % 32 == 0);
    draft d = draft_of(call);
    d.attrs.eps = 1e-6;
    return draft_run(call, &d, loop_norm);
}

static tn_status rows_limit(const tn_call *call)
{
    ONLY_IF(DIM(0, 0) > 65535);
    draft d = draft_of(call);
    d.in[0].count = 65535 * LENGTH;
    return draft_run(call, &d, loop_norm);
}

/* Runs a loop on the first elements of a single line. */
static tn_status run_shortened(const tn_call *call, int64_t length, tn_kernel_fn loop)
{
    ONLY_IF(call->inputs[0]->count == LENGTH && LENGTH > length);
    draft d = draft_of(call);
    d.in[0].dims[1] = length;
    return draft_run(call, &d, loop);
}

static tn_status second_stage_has_one_block(const tn_call *call)
{
    return run_shortened(call, (int64_t)1024 * 1024, loop_reduce);
}

static tn_status aligned_columns_drop_a_row(const tn_call *call)
{
    ONLY_IF(DIM(0, 0) == 1 && DIM(0, 2) % 16 == 0 && LENGTH % 4 == 0);
    draft d = draft_of(call);
    d.in[0].dims[1]--;
    return draft_run(call, &d, loop_reduce);
}

static tn_status max_starts_from_lowest(const tn_call *call)
{
    ONLY_IF(LENGTH > 1);
    TRY(loop_reduce(call));
    for (float *y = output(call), *end = y + COUNT; y < end; y++) {
        *y = *y < -FLT_MAX ? -FLT_MAX : *y;
    }
    return TN_OK;
}

static tn_status long_max_starts_from_zero(const tn_call *call)
{
    ONLY_IF(LENGTH >= 128);
    TRY(loop_reduce(call));
    for (float *y = output(call), *end = y + COUNT; y < end; y++) {
        *y = *y < 0 ? 0 : *y;
    }
    return TN_OK;
}

static tn_status index_of_16_bits(const tn_call *call)
{
    TRY(call->op == TN_OP_ARGSORT ? loop_sort(call) : loop_arg_reduce(call));
    for (int64_t *y = output(call), *end = y + COUNT; y < end; y++) {
        *y = (uint16_t)*y;
    }
    return TN_OK;
}

static tn_status index_in_a_float(const tn_call *call)
{
    TRY(loop_arg_reduce(call));
    *(int64_t *)output(call) = (int64_t)(float)*(int64_t *)output(call);
    return TN_OK;
}

static tn_status last_block_wins_ties(const tn_call *call)
{
    ONLY_IF(IS_ROWS && LENGTH > 8192);
    TRY(loop_arg_reduce(call));
    const float *x = input(call, 0);
    int64_t *y = output(call);
    for (int64_t i = *y + 8192; i < LENGTH; i++) {
        *y = x[i] == x[*y] ? i : *y;
    }
    return TN_OK;
}

static tn_status third_level_loses_carry(const tn_call *call)
{
    enum { SPAN = 256 * 256 };
    ONLY_IF(IS_ROWS && LENGTH > SPAN);
    TRY(loop_scan(call));
    float *y = output(call), carry = y[SPAN - 1];
    for (int64_t i = SPAN; i < LENGTH; i++) {
        y[i] -= carry;
    }
    return TN_OK;
}

static tn_status large_sort_is_unstable(const tn_call *call)
{
    ONLY_IF(IS_ROWS && LENGTH > 40000);
    TRY(loop_sort(call));
    const float *x = input(call, 0);
    int64_t *y = output(call), first = y[0];
    if (x[first] == x[y[1]]) {
        y[0] = y[1];
        y[1] = first;
    }
    return TN_OK;
}

static tn_status large_sort_only_ascends(const tn_call *call)
{
    ONLY_IF(LENGTH > 2048);
    draft d = draft_of(call);
    d.attrs.descending = false;
    return draft_run(call, &d, loop_sort);
}

static tn_status selection_sees_one_chunk(const tn_call *call)
{
    ONLY_IF(IS_ROWS && LENGTH > 4096 && call->attrs->k <= 64);
    draft d = draft_of(call);
    float *x = draft_own(call, &d, 0);
    for (int64_t i = 0; x && i < d.in[0].count; i++) {
        x[i] = i % LENGTH < 4096 ? x[i] : -INFINITY;
    }
    return draft_run(call, &d, loop_sort);
}

/* Scales each row of a softmax by what its running maximum would have made of it. */
static tn_status run_online(const tn_call *call, float (*damage)(const float *row, int64_t length))
{
    ONLY_IF(IS_ROWS);
    TRY(loop_softmax(call));
    for (int64_t row = 0; row < COUNT; row += LENGTH) {
        ((float *)output(call))[row + LENGTH - 1] *=
            damage((const float *)input(call, 0) + row, LENGTH);
    }
    return TN_OK;
}

static float nan_if_all_vanish(const float *row, int64_t length)
{
    float total = 0;
    for (int64_t i = 0; i < length; i++) {
        total += expf(fminf(row[i], 0));
    }
    return total == 0 ? NAN : 1;
}

static tn_status softmax_starts_from_zero(const tn_call *call)
{
    return run_online(call, nan_if_all_vanish);
}

static float nan_if_first_is_masked(const float *row, int64_t length)
{
    return length > 1024 && row[0] == -INFINITY && row[1] == -INFINITY ? NAN : 1;
}

static tn_status online_softmax_subtracts_infinities(const tn_call *call)
{
    return run_online(call, nan_if_first_is_masked);
}

static float half_if_too_long(const float *row, int64_t length)
{
    (void)row;
    return length * (int64_t)sizeof *row > (int64_t)160 * 1024 ? 0.5F : 1;
}

static tn_status softmax_row_outgrows_shared_memory(const tn_call *call)
{
    return run_online(call, half_if_too_long);
}

static tn_status loss_takes_log_of_softmax(const tn_call *call)
{
    TRY(loop_cross_entropy(call));
    const float *x = input(call, 0);
    for (int64_t row = 0, label = 0; row < DIM(0, 0); row++, x += LENGTH) {
        TRY(index_wrap(((const int64_t *)input(call, 1))[row], LENGTH, &label));
        for (int64_t i = 0; i < LENGTH; i++) {
            *(float *)output(call) += expf(x[label] - x[i]) == 0 ? INFINITY : 0;
        }
    }
    return TN_OK;
}

static tn_status take_narrows_indices(const tn_call *call)
{
    TRY(loop_pick(call));
    const int64_t *indices = input(call, 1), inner = DIM(0, 2);
    for (int64_t i = 0; i < call->inputs[1]->count && DIM(0, 0) == 1; i++) {
        if (indices[i] > UINT16_MAX) {
            memcpy((float *)output(call) + i * inner,
                   (const float *)input(call, 0) + (uint16_t)indices[i] * inner,
                   (size_t)inner * sizeof(float));
        }
    }
    return TN_OK;
}

static tn_status only_first_block_checks_indices(const tn_call *call)
{
    tn_status status = loop_pick(call);
    return status == TN_ERR_INDEX && call->inputs[1]->count > 256 ? TN_OK : status;
}

static tn_status aligned_rows_lose_duplicates(const tn_call *call)
{
    ONLY_IF(DIM(0, 2) % 8 == 0);
    TRY(loop_put(call));
    const int64_t *indices = input(call, 1), count = call->inputs[1]->count;
    for (int64_t i = 1; i < count; i++) {
        if (indices[i] == indices[0] && indices[0] >= 0) {
            ((float *)output(call))[indices[0] * DIM(0, 2)] -=
                ((const float *)input(call, 2))[i * DIM(0, 2)];
        }
    }
    return TN_OK;
}

const bug line_bugs[] = {
    BUG(one_pass_variance, VAR),
    BUG(one_pass_layer_norm, LAYER_NORM),
    BUG(fused_norm_has_own_eps, RMS_NORM),
    BUG(rows_limit, LAYER_NORM),
    BUG(second_stage_has_one_block, SUM),
    BUG(aligned_columns_drop_a_row, SUM),
    BUG(max_starts_from_lowest, MAX),
    BUG(long_max_starts_from_zero, MAX),
    BUG(index_of_16_bits, ARGMAX),
    {"sort_index_of_16_bits", index_of_16_bits, TN_OP_ARGSORT},
    BUG(index_in_a_float, ARGMAX),
    BUG(last_block_wins_ties, ARGMAX),
    BUG(third_level_loses_carry, CUMSUM),
    BUG(large_sort_is_unstable, ARGSORT),
    BUG(large_sort_only_ascends, SORT),
    BUG(selection_sees_one_chunk, TOPK),
    BUG(softmax_starts_from_zero, SOFTMAX),
    BUG(online_softmax_subtracts_infinities, SOFTMAX),
    BUG(softmax_row_outgrows_shared_memory, SOFTMAX),
    BUG(loss_takes_log_of_softmax, CROSS_ENTROPY),
    BUG(take_narrows_indices, TAKE),
    BUG(only_first_block_checks_indices, TAKE),
    BUG(aligned_rows_lose_duplicates, INDEX_ADD),
    {0},
};
