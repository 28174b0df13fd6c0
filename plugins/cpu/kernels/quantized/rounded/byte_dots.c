/* The dot products of dots.h with x as bytes. */
#include "kernels/quantized/dots.h"
#include "rounded.h"

#ifdef CPU_HAS_QUADS

/* What a step of the weight needs of x, lane by lane. After the steps of a row comes the sum of
 * each of its granules, for the offsets. */
typedef struct x_step {
    code_pair bytes;
    vi32 start;
    vf32 scale;
} x_step;

CPU_INLINE vi32 start_of(byte_method method, code_pair x, int32_t centre)
{
    const vi32 half = byte_sums_add(method, (vi32){0}, vu8_splat(centre), -x.part[0]);
    return is_lifted(method) ? byte_sums_add(method, half, vu8_splat(centre), -x.part[1])
                             : (vi32){0};
}

static void prepare(const dots *self, char *x, int64_t row, char *granules)
{
    const rounded_product *p = self->context;
    const int64_t size = rounded_granule_bytes(p->granule), per_step = CODE_STEP / p->granule;
    float *sums = (float *)((x_step *)x + self->steps);
    round_row(granules, size, p, row);
    for (int64_t step = 0; step < self->steps; step++) {
        x_step *to = (x_step *)x + step;
        vu8 bytes[2] = {{0}};
        to->scale = (vf32){0};
        for (int64_t i = 0; i < cpu_min(per_step, p->granules - step * per_step); i++) {
            const rounded_granule *from = (const void *)(granules + (step * per_step + i) * size);
            for (int64_t at = 0; at < p->granule; at += 16) {
                memcpy((char *)bytes + i * p->granule + at, (const char *)(from + 1) + at, 16);
            }
            to->scale = vf32_select(granule_of_lanes(self->granule) == (int32_t)i,
                                    vf32_splat(from->scale), to->scale);
            *sums++ = from->sum;
        }
        to->bytes = deal_words(bytes[0], bytes[1]);
        to->start = WITH_CONSTANT_METHOD(p->method, start_of, to->bytes, level_centre(p->weight));
    }
}

CPU_INLINE vf32 add_step(int32_t variant, vf32 total, const dot_step *of, const char *step)
{
    const code_step *weight = &of->read;
    const byte_method method = (byte_method)variant;
    const x_step *x = (const x_step *)step;
    vi32 sum = is_lifted(method) ? x->start : (vi32){0};
#pragma GCC unroll 2
    for (int half = 0; half < 2; half++) {
        const vu8 codes = weight->codes.part[half];
        sum = byte_sums_add(method, sum, is_lifted(method) ? codes : codes - weight->centre,
                            x->bytes.part[half]);
    }
    return vf32_fma(byte_sums_total(method, sum), step_scales(weight) * x->scale, total);
}

CPU_INLINE void add_offsets(const dots *self, int32_t variant CPU_UNUSED, vf32 sums[DOT_ROWS],
                            const char *x, const float *offsets, const float *scales, int64_t apart)
{
    const float *x_sums = (const float *)((const x_step *)x + self->steps);
    const vf32 centre = vf32_splat((float)level_centre(self->weight));
    for (int64_t at = 0; offsets && at < self->granules; at += VF32_LANES) {
        const int64_t some = cpu_min(VF32_LANES, self->granules - at);
        const vf32 own = vf32_load_first(x_sums + at, some, 0);
#pragma GCC unroll 4
        for (int i = 0; i < DOT_ROWS; i++) {
            const vf32 of_level =
                vf32_fma(vf32_load_first(scales + i * apart + at, some, 0), centre,
                         vf32_load_first(offsets + i * apart + at, some, 0));
            sums[i] = vf32_fma(of_level, own, sums[i]);
        }
    }
}

CPU_INLINE void multiply_by(byte_method method, int32_t packing, const dots *self, float *y,
                            const char *x, dot_batch batch)
{
    /* Leaves out the instances that byte_method_for never picks. */
    if (method == BY_QUADS || packing == PACKING_TABLE ||
        (method == BY_SHORT_PAIRS) == (packing <= 5)) {
        walk_batch((dot_form){packing, method, sizeof(x_step), add_step, add_offsets}, self, y, x,
                   batch);
    }
}

CPU_INLINE void multiply_packing(int32_t packing, const dots *self, float *y, const char *x,
                                 dot_batch batch)
{
    WITH_CONSTANT_METHOD(((const rounded_product *)self->context)->method, multiply_by, packing,
                         self, y, x, batch);
}

static void multiply(const dots *self, float *y, const char *x, dot_batch batch)
{
    WITH_CONSTANT_PACKING(self->reader.packing, multiply_packing, self, y, x, batch);
}

tn_status multiply_rounded_dots(const rounded_product *p)
{
    dots method = dots_of(p->call, p->weight, p->bias);
    method.context = p;
    method.prepare = prepare;
    method.multiply = multiply;
    method.x_bytes = method.steps * (int64_t)sizeof(x_step) + cpu_round_up(4 * p->granules, 64);
    method.scratch_bytes = p->granules * rounded_granule_bytes(p->granule);
    return dots_run(&method);
}

#endif
