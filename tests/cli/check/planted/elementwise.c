/* Bugs in elementwise kernels, casts and copies. */
#include "planted.h"

#include <fenv.h>
#include <math.h>
#include <string.h>

#define I32 TN_DTYPE_BIT(TN_I32)
#define I64 TN_DTYPE_BIT(TN_I64)

static tn_status grid_of_256(const tn_call *call)
{
    return run_first(call, (int64_t)65535 * 256, loop_unary);
}

static tn_status grid_of_1024(const tn_call *call)
{
    return run_first(call, (int64_t)65535 * 1024, loop_binary);
}

static tn_status count_of_32_bits(const tn_call *call)
{
    const int8_t *x = input(call, 0);
    int8_t *y = output(call);
    for (int32_t i = 0, count = (int32_t)COUNT; i < count; i++) {
        y[i] = (int8_t)(x[i] < 0 ? 0 : x[i]);
    }
    return TN_OK;
}

static tn_status offset_of_32_bits(const tn_call *call)
{
    draft d = draft_of(call);
    d.in[0].offset = (uint32_t)(d.in[0].offset * 4) / 4;
    return draft_run(call, &d, loop_unary);
}

/* The loop is unrolled four times, and the remainder is taken to be less than one vector. */
static tn_status drops_a_whole_vector(const tn_call *call)
{
    return run_first(call, COUNT % 32 == 24 ? COUNT - 8 : COUNT, loop_binary);
}

static tn_status streams_all_but_the_last(const tn_call *call)
{
    ONLY_IF(COUNT >= 8192 && COUNT % 64 == 0);
    return run_first(call, COUNT - 64, loop_binary);
}

static tn_status takes_16_bytes_as_32(const tn_call *call)
{
    ONLY_IF(call->inputs[0]->offset % 4 == 0);
    draft d = draft_of(call);
    d.in[0].offset -= d.in[0].offset % 8;
    return draft_run(call, &d, loop_unary);
}

static tn_status vector_loses_nan(const tn_call *call)
{
    ONLY_IF(COUNT >= 2048 && COUNT % 8 == 0);
    for (int64_t i = 0; i < COUNT; i++) {
        ((float *)output(call))[i] = fmaxf(((const float *)input(call, 0))[i], 0);
    }
    return TN_OK;
}

static tn_status cancels_equal_operands(const tn_call *call)
{
    ONLY_IF(input(call, 0) == input(call, 1));
    memset(output(call), 0, (size_t)COUNT * sizeof(float));
    return TN_OK;
}

static tn_status reduces_angles_in_f32(const tn_call *call)
{
    for (int64_t i = 0; i < COUNT; i++) {
        float x = ((const float *)input(call, 0))[i];
        ((float *)output(call))[i] =
            sinf(fabsf(x) > 1000 && fabsf(x) < 1e9F ? fmodf(x, 2 * (float)M_PI) : x);
    }
    return TN_OK;
}

static tn_status clamps_exp_early(const tn_call *call)
{
    for (int64_t i = 0; i < COUNT; i++) {
        float x = ((const float *)input(call, 0))[i];
        ((float *)output(call))[i] = x < -60 ? 0 : expf(x);
    }
    return TN_OK;
}

static tn_status adds_ints_as_doubles(const tn_call *call)
{
    const int64_t *a = input(call, 0), *b = input(call, 1);
    for (int64_t i = 0; i < COUNT; i++) {
        double sum = (double)a[i] + (double)b[i];
        ((int64_t *)output(call))[i] = fabs(sum) < 0x1p63 ? (int64_t)sum : INT64_MIN;
    }
    return TN_OK;
}

static tn_status compares_ints_as_floats(const tn_call *call)
{
    const int32_t *a = input(call, 0), *b = input(call, 1);
    for (int64_t i = 0; i < COUNT; i++) {
        ((bool *)output(call))[i] = (float)a[i] < (float)b[i];
    }
    return TN_OK;
}

static tn_status vector_cast_rounds(const tn_call *call)
{
    ONLY_IF(COUNT % 16 == 0);
    draft d = draft_of(call);
    float *x = draft_own(call, &d, 0);
    for (int64_t i = 0; x && i < COUNT; i++) {
        x[i] = rintf(x[i]);
    }
    return draft_run(call, &d, loop_cast);
}

static tn_status ties_go_up(const tn_call *call)
{
    TRY(loop_cast(call));
    for (int64_t i = 0; i < COUNT; i++) {
        uint32_t code = ((const uint32_t *)input(call, 0))[i];
        if ((code & 0x7f800000) != 0x7f800000) {
            ((uint16_t *)output(call))[i] = (uint16_t)((code + 0x8000) >> 16);
        }
    }
    return TN_OK;
}

static tn_status leaves_rounding_changed(const tn_call *call)
{
    tn_status status = loop_cast(call);
    fesetround(FE_TOWARDZERO);
    return status;
}

static void round_down(void)
{
    fesetround(FE_DOWNWARD);
}

/* Its last vector is loaded whole, and only the results are masked. */
static tn_status loads_past_the_end(const tn_call *call)
{
    const volatile float *x = input(call, 0);
    ONLY_IF((uintptr_t)x % 32 != 0 || (uintptr_t)x % 4096 == 0);
    (void)x[(COUNT + 7) / 8 * 8 - 1];
    return loop_unary(call);
}

/* Its tiled transpose takes the matrix to be square. */
static tn_status transposes_as_if_square(const tn_call *call)
{
    int32_t last = call->inputs[0]->rank - 1;
    ONLY_IF(last > 0 && call->inputs[0]->strides[last - 1] == 1 && DIM(0, last) % 32 == 0 &&
            DIM(0, last - 1) % 32 == 0);
    draft d = draft_of(call);
    d.in[0].strides[last] = DIM(0, last) < DIM(0, last - 1) ? DIM(0, last) : DIM(0, last - 1);
    d.in[0].strides[last] /= DIM(0, last) > DIM(0, last - 1) ? 2 : 1;
    return draft_run(call, &d, loop_assign);
}

const bug elementwise_bugs[] = {
    BUG(grid_of_256, RELU),
    BUG(grid_of_1024, ADD),
    BUG(count_of_32_bits, RELU, TN_DTYPE_BIT(TN_I8)),
    BUG(offset_of_32_bits, RELU),
    BUG(drops_a_whole_vector, MUL),
    BUG(streams_all_but_the_last, MUL),
    BUG(takes_16_bytes_as_32, TANH),
    BUG(vector_loses_nan, RELU),
    BUG(cancels_equal_operands, SUB),
    BUG(reduces_angles_in_f32, SIN),
    BUG(clamps_exp_early, EXP),
    BUG(adds_ints_as_doubles, ADD, I64),
    BUG(compares_ints_as_floats, LT, I32),
    BUG(vector_cast_rounds, CAST, F32, I32),
    BUG(ties_go_up, CAST, F32, TN_DTYPE_BIT(TN_BF16)),
    BUG(leaves_rounding_changed, CAST, F32, I32),
    {"changes_modes_at_open", .at_open = round_down},
    BUG(loads_past_the_end, NEG, .host_memory = true),
    BUG(transposes_as_if_square, ASSIGN, .flags = TN_KERNEL_STRIDED),
    {0},
};
