/* uniform and normal, from either kind of seed. Every backend gives the same values for a seed:
 *
 * Block n of the stream is Philox of the counter (n low, n high, 0, 0). An f64 takes two words, low
 * first, and any other element one. A uniform value is their top bits, as many as the dtype's
 * significand has, as a fraction. Normal values are Box-Muller on pairs of f32 or f64 ones. */
#include "kernels/cast/convert.h"
#include "philox.h"

/* Elements made at a time. */
#define CHUNK ((int64_t)256)

typedef union chunk {
    uint32_t words[2 * CHUNK];
    uint64_t pairs[CHUNK];
    float f32[CHUNK];
    double f64[CHUNK];
} chunk;

static void fill_words(chunk *to, uint64_t seed, int64_t first_block, int64_t blocks)
{
    philox_words counter = {0};
    for (int64_t lane = 0; lane < VF64_LANES; lane++) {
        counter[lane] = (uint64_t)(first_block + lane);
    }
    for (int64_t block = 0; block < blocks; block += VF64_LANES, counter += VF64_LANES) {
        const philox_blocks b = philox((philox_blocks){{counter, counter >> 32}}, seed);
        const philox_words low = (b.word[0] & UINT32_MAX) | b.word[1] << 32;
        const philox_words high = (b.word[2] & UINT32_MAX) | b.word[3] << 32;
        for (int64_t lane = 0; lane < VF64_LANES; lane++) {
            to->pairs[2 * (block + lane)] = low[lane];
            to->pairs[2 * (block + lane) + 1] = high[lane];
        }
    }
}

/* ln x for a normal x, as n ln 2 + 2 atanh((m - 1) / (m + 1)) with m near 1. */
CPU_INLINE float log_f32(float x)
{
    union {
        float value;
        int32_t bits;
    } m = {x};
    const int32_t n = (m.bits - 0x3f3504f3) >> 23; /* the bits of sqrt(1/2) */
    m.bits -= n * (1 << 23);
    const float s = (m.value - 1) / (m.value + 1), t = s * s;
    const float series = t * (2.0F / 3 + t * (2.0F / 5 + t * (2.0F / 7 + t * (2.0F / 9))));
    return (float)n * (float)M_LN2 + (2 * s + s * series);
}

/* Ordinary arithmetic, which vectorises and gives the same bits on every instruction set. */
static void box_muller_f32(float *values, int64_t pairs)
{
    for (int64_t j = 0; j < pairs; j++) {
        const float radius = sqrtf(0 - 2 * log_f32(1 - values[2 * j]));
        const int32_t quarters = (int32_t)(4 * values[2 * j + 1] + 0.5F);
        const float x = (4 * values[2 * j + 1] - (float)quarters) * (float)M_PI_2, t = x * x;
        const float sine =
            x + x * t * (-1.0F / 6 + t * (1.0F / 120 + t * (-1.0F / 5040 + t * (1.0F / 362880))));
        const float cosine =
            1 + t * (-0.5F + t * (1.0F / 24 + t * (-1.0F / 720 + t * (1.0F / 40320))));
        const float across = quarters & 1 ? -sine : cosine, up = quarters & 1 ? cosine : sine;
        const float signed_radius = quarters & 2 ? -radius : radius;
        values[2 * j] = signed_radius * across;
        values[2 * j + 1] = signed_radius * up;
    }
}

static void make_f32(chunk *c, int64_t count, tn_dtype dtype, bool normal)
{
    const int bits = normal || dtype == TN_F32 ? 24 : dtype == TN_F16 ? 11 : 8;
    const float unit = 1.0F / (float)(1 << bits);
    for (int64_t i = 0; i < count; i++) {
        c->f32[i] = (float)(int32_t)(c->words[i] >> (32 - bits)) * unit;
    }
    if (normal) {
        box_muller_f32(c->f32, count / 2);
    }
}

static void make_f64(chunk *c, int64_t count, bool normal)
{
    for (int64_t i = 0; i < count; i++) {
        c->f64[i] = (double)(int64_t)(c->pairs[i] >> 11) * 0x1p-53;
    }
    for (int64_t i = 0; normal && i < count; i += 2) {
        const double radius = sqrt(0 - 2 * log(1 - c->f64[i])), angle = 2 * M_PI * c->f64[i + 1];
        c->f64[i] = radius * cos(angle);
        c->f64[i + 1] = radius * sin(angle);
    }
}

static void fill_range(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const tn_call *call = context;
    const tn_dtype dtype = call->outputs[0]->dtype;
    const int64_t per_block = dtype == TN_F64 ? 2 : 4, size = cpu_dtype_size(dtype);
    const bool normal = call->op == TN_OP_NORMAL || call->op == TN_OP_NORMAL_FROM;
    const uint64_t seed =
        call->input_count ? *(const uint64_t *)tn_operand_data(call->inputs[0]) : call->attrs->seed;
    chunk c = {0};
    for (int64_t first = begin; first < end; first += CHUNK) {
        const int64_t count = cpu_min(CHUNK, end - first), blocks = cpu_ceil_div(count, per_block);
        char *to = (char *)tn_operand_data(call->outputs[0]) + first * size;
        fill_words(&c, seed, first / per_block, blocks);
        if (dtype == TN_F64) {
            make_f64(&c, blocks * per_block, normal);
            memcpy(to, c.f64, (size_t)(count * size));
        } else {
            make_f32(&c, blocks * per_block, dtype, normal);
            cpu_from_f32(to, dtype, c.f32, count);
        }
    }
}

static tn_status fill(const tn_call *call)
{
    cpu_parallel_for(cpu_pool_of(call), call->outputs[0]->count, 8 * CHUNK, fill_range,
                     (void *)call);
    return TN_OK;
}

static const cpu_kernel kernels[] = {
    {.op = TN_OP_UNIFORM, .dtypes = TN_DTYPES_FLOAT, .function = fill},
    {.op = TN_OP_NORMAL, .dtypes = TN_DTYPES_FLOAT, .function = fill},
    {.op = TN_OP_UNIFORM_FROM, .dtypes = TN_DTYPES_FLOAT, .function = fill, .abi_minor = 1},
    {.op = TN_OP_NORMAL_FROM, .dtypes = TN_DTYPES_FLOAT, .function = fill, .abi_minor = 1},
};
CPU_KERNEL_GROUP(random, kernels)
