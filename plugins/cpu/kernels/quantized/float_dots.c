/* The dot products of dots.h with x as f32, so that its outliers cost no accuracy.
 *
 * Sums are taken before their scale, so they can overflow early. A call whose result is not finite
 * is therefore declined, and done again by the general method. */
#include "dots.h"
#include "methods.h"
#include "values.h"

/* From here on, expanding the weight once is quicker. */
enum { MOST_ROWS = 3 };

/* x is held whole, and a batch has at least DOT_ROWS rows of scales. */
enum { MOST_LENGTH = 1 << 17 };

static void prepare_in_order(const dots *self, char *to, int64_t row, char *scratch CPU_UNUSED)
{
    const tn_operand *x = self->call->inputs[0];
    const int64_t length = x->dims[1];
    memset(to + 4 * length, 0, (size_t)(self->x_bytes - 4 * length));
    span_widen(to, (const char *)tn_operand_data(x) + row * length * cpu_dtype_size(x->dtype),
               x->dtype, 1, length);
}

static void prepare(const dots *self, char *to, int64_t row, char *scratch)
{
    const bool in_quads = packing_is_in_quads(self->reader.packing);
    const float *from = (const float *)scratch;
    prepare_in_order(self, scratch, row, NULL);
    for (int64_t first = 0; first < self->steps * CODE_STEP; first += STEP_VECTORS) {
        float *lane = (float *)to + place_of_element(in_quads, first);
#pragma GCC unroll 8
        for (int64_t i = 0; i < STEP_VECTORS; i++) {
            lane[place_of_element(in_quads, i)] = from[first + i];
        }
    }
}

CPU_INLINE vf32 add_step(int32_t variant, vf32 total, const dot_step *of, const char *x)
{
    const code_step *weight = &of->read;
    const value_kind kind = (value_kind)variant;
    vf32 halves[2] = {{0}};
#pragma GCC unroll 8
    for (int i = 0; i < STEP_VECTORS; i++) {
        const vf32 values = step_values(kind, weight, i),
                   own = vf32_load((const float *)x + i * VF32_LANES);
        halves[i % 2] = i < 2 ? values * own : vf32_fma(values, own, halves[i % 2]);
    }
    const vf32 sum = halves[0] + halves[1];
    return kind == OF_ELEMENTS
               ? total + sum
               : vf32_fma(with_nan_of(kind, weight, sum), step_scales(weight), total);
}

/* The levels of q8 can be widened straight from memory, in their own order. */
static bool is_read_in_order(const dots *self)
{
    return self->weight->scheme == TN_SCHEME_Q8 && self->granule == 32 &&
           self->weight->length % 32 == 0;
}

CPU_INLINE vf32 add_step_in_order(int32_t variant CPU_UNUSED, vf32 total, const dot_step *of,
                                  const char *x)
{
    const int8_t *levels = (const int8_t *)of->row + of->first;
#pragma GCC unroll 4
    for (int64_t granule = 0; granule < CODE_STEP / 32; granule++) {
        if (32 * granule >= of->count) {
            break;
        }
        vf32 sum = {0};
#pragma GCC unroll 8
        for (int64_t i = 0; i < 32; i += VF32_LANES) {
            const vf32 values =
                __builtin_convertvector(vi32_load_i8(levels + 32 * granule + i), vf32);
            const vf32 own = vf32_load((const float *)x + 32 * granule + i);
            sum = i ? vf32_fma(values, own, sum) : values * own;
        }
        total = vf32_fma(sum, vf32_splat(of->read.scales[granule]), total);
    }
    return total;
}

static void multiply_in_order(const dots *self, float *y, const char *x, dot_batch batch)
{
    walk_batch((dot_form){8, 0, 4 * CODE_STEP, add_step_in_order, NULL}, self, y, x, batch);
}

CPU_INLINE void finish(const dots *self CPU_UNUSED, int32_t kind, vf32 sums[DOT_ROWS],
                       const char *x CPU_UNUSED, const float *offsets CPU_UNUSED,
                       const float *scales CPU_UNUSED, int64_t apart CPU_UNUSED)
{
#pragma GCC unroll 4
    for (int i = 0; i < DOT_ROWS; i++) {
        sums[i] *= value_unit((value_kind)kind);
    }
}

CPU_INLINE void multiply_as(int32_t packing, value_kind kind, const dots *self, float *y,
                            const char *x, dot_batch batch)
{
    walk_batch((dot_form){packing, kind, 4 * CODE_STEP, add_step, finish}, self, y, x, batch);
}

static void multiply(const dots *self, float *y, const char *x, dot_batch batch)
{
    WITH_CONSTANT_PACKING(self->reader.packing, WITH_CONSTANT_KIND, value_kind_of(self->weight),
                          multiply_as, self, y, x, batch);
}

tn_status multiply_float_dots(const tn_call *call, const quantized *weight, const char *bias)
{
    const tn_operand *x = call->inputs[0];
    if (x->dtype == TN_F64 || !quantized_has_granules(weight) || weight->length > MOST_LENGTH ||
        x->dims[0] > MOST_ROWS) {
        return TN_DECLINED;
    }
    dots method = dots_of(call, weight, bias);
    method.prepare = is_read_in_order(&method) ? prepare_in_order : prepare;
    method.multiply = is_read_in_order(&method) ? multiply_in_order : multiply;
    method.x_bytes = method.scratch_bytes = method.steps * CODE_STEP * 4;
    method.must_be_finite = true;
    return dots_run(&method);
}
