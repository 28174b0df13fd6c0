/* linear for very few rows, as in decoding, whose speed is that of the memory. A row of x meets the
 * weight's codes as they are read, so each lane sums eight terms of one granule.
 *
 * This is what the methods for floats and for bytes share. */
#ifndef CPU_QUANTIZED_DOTS_H
#define CPU_QUANTIZED_DOTS_H

#include "codes.h"
#include "kernels/simd/totals.h"

/* Rows of the weight that are read side by side. They are neighbours, so the memory is read in its
 * own order, and this far ahead. */
enum { DOT_ROWS = 4, DOT_AHEAD_BYTES = 4096 };

/* Rows of the weight with their widened scales. There is one, or a multiple of DOT_ROWS. */
typedef struct dot_batch {
    const uint8_t *bytes;
    float *scales, *offsets; /* the latter is NULL if the scheme has none */
    int64_t rows;
} dot_batch;

typedef struct dots {
    /* From dots_of. */
    code_reader reader;
    int64_t granule, granules, steps;
    const tn_call *call;
    const quantized *weight;
    const char *bias;

    const void *context; /* the method's own */
    /* Turns a row of x into `x_bytes`, and may use `scratch_bytes` meanwhile. */
    void (*prepare)(const struct dots *self, char *x, int64_t row, char *scratch);
    int64_t x_bytes, scratch_bytes;
    /* Stores the dot products of such a row with each of the batch. */
    void (*multiply)(const struct dots *self, float *y, const char *x, dot_batch batch);
    bool must_be_finite; /* or else the call is declined */
} dots;

#define dots_of CPU_PER_ISA(dots_of)
dots dots_of(const tn_call *call, const quantized *weight, const char *bias);

#define dots_run CPU_PER_ISA(dots_run)
tn_status dots_run(const dots *self);

/* A step of one row, and where it was read: `count` elements from number `first` on. */
typedef struct dot_step {
    code_step read;
    const uint8_t *row;
    int64_t first, count;
} dot_step;

/* A method's arithmetic. All of it is constant where walk_batch is inlined. */
typedef struct dot_form {
    int32_t packing, variant;
    int64_t x_step_bytes;
    vf32 (*add_step)(int32_t variant, vf32 sum, const dot_step *weight, const char *x);
    /* Optional, before the lanes are summed. `offsets` are those of the first row, or NULL. */
    void (*finish)(const dots *self, int32_t variant, vf32 sums[DOT_ROWS], const char *x,
                   const float *offsets, const float *scales, int64_t apart);
} dot_form;

/* DOT_ROWS rows on their way. Where there is just one, they are 0 apart. */
typedef struct dot_walk {
    code_reader reader;
    const uint8_t *bytes;
    int64_t bytes_apart, scales_apart, offsets_after;
    code_step step; /* of the first */
} dot_walk;

CPU_INLINE void add_steps(dot_form form, vf32 sums[DOT_ROWS], const dot_walk *at, const char *x,
                          int64_t first, int64_t count)
{
#pragma GCC unroll 4
    for (int i = 0; i < DOT_ROWS; i++) {
        code_step step = at->step;
        step.codes =
            read_codes(form.packing, &at->reader, at->bytes + i * at->bytes_apart, first, count);
        step.scales += i * at->scales_apart;
        step.offsets = step.scales + at->offsets_after;
        sums[i] =
            form.add_step(form.variant, sums[i],
                          &(dot_step){step, at->bytes + i * at->bytes_apart, first, count}, x);
    }
}

CPU_INLINE void walk_batch(dot_form form, const dots *self, float *y, const char *x,
                           dot_batch batch)
{
    const quantized *q = self->weight;
    const int64_t length = q->length, per_step = CODE_STEP >> (self->granule == 32 ? 5 : 4);
    const int64_t bits = form.packing <= 8 ? form.packing : form.packing == PACKING_F6 ? 6 : 4;
    const int64_t fetched = DOT_ROWS * CODE_STEP * bits / 8;
    dot_walk at = {.reader = self->reader,
                   .bytes = batch.bytes,
                   .bytes_apart = batch.rows > 1 ? q->row_bytes : 0,
                   .scales_apart = batch.rows > 1 ? self->granules : 0,
                   .offsets_after = batch.offsets ? batch.offsets - batch.scales : 0,
                   .step.centre = vu8_splat(level_centre(q))};
    /* A lane beyond the end has no terms, but must not meet the next row's scale, which may be NaN.
     */
    const vi32 granules = granule_of_lanes(self->granule);
    const vi32 in_last =
        granules & (granules < (int32_t)(self->granules - (self->steps - 1) * per_step));
    for (int64_t row = 0; row < batch.rows;
         row += DOT_ROWS, at.bytes += DOT_ROWS * at.bytes_apart) {
        const uint8_t *ahead = at.bytes + DOT_ROWS * at.bytes_apart + DOT_AHEAD_BYTES;
        const uint8_t *end = ahead + DOT_ROWS * at.bytes_apart;
        const float *scales = at.step.scales = batch.scales + row * at.scales_apart;
        const char *part = x;
        vf32 sums[DOT_ROWS] = {{0}};
        int64_t first = 0;
        at.step.granules = granules;
        for (; first + CODE_STEP <= length; first += CODE_STEP, part += form.x_step_bytes) {
#pragma GCC unroll 8
            for (int64_t line = 0; line < fetched; line += 64) {
                __builtin_prefetch(ahead + line);
            }
            add_steps(form, sums, &at, part, first, CODE_STEP);
            ahead += fetched;
            at.step.scales += per_step;
        }
        if (first < length) {
            for (; ahead < end; ahead += 64) {
                __builtin_prefetch(ahead);
            }
            at.step.granules = in_last;
            add_steps(form, sums, &at, part, first, (length - first) % CODE_STEP);
        }
        if (form.finish) {
            form.finish(self, form.variant, sums, x,
                        batch.offsets ? scales + at.offsets_after : NULL, scales, at.scales_apart);
        }
        vf32_store(y + row, vf32_sum_four(sums)); /* the next ones overwrite the rest */
    }
}

#endif
