#include "level_panel.h"

#include "codes.h"
#include "kernels/simd/transpose.h"

/* The granules of each row that are widened at a time. */
enum { MOST_GRANULES = 64 };

/* One step of as many rows as a vector has lanes. */
typedef struct square {
    const uint8_t *rows[VF32_LANES];
    int64_t first, count;
} square;

CPU_INLINE void store_row(int8_t *to, int64_t row, vu8 codes, vu8 shift)
{
    vu8_store(to + row * PANEL_BYTES, codes + shift);
}

/* Four-bit codes are turned while they are packed, which is half of the work. */
CPU_INLINE void turn_fours(int32_t packing, int8_t *to, const code_reader *reader, const square *s,
                           vu8 shift)
{
    vi32 words[VF32_LANES];
#pragma GCC unroll 16
    for (int i = 0; i < VF32_LANES; i++) {
        words[i] = (vi32)vu8_load_first(s->rows[i] + (s->first >> 1), (s->count + 1) >> 1);
    }
    transpose_words(words);
#pragma GCC unroll 16
    for (int64_t i = 0; i < VF32_LANES; i++) {
        const code_pair codes = split_fours(packing, reader, (vu8)words[i]);
        store_row(to, 2 * i, codes.part[0], shift);
        store_row(to, 2 * i + 1, codes.part[1], shift);
    }
}

/* Row i of the result goes to row i * `apart` of the panel. */
static void turn_codes(int8_t *to, int64_t apart, const vu8 *codes, vu8 shift)
{
    vi32 words[VF32_LANES];
#pragma GCC unroll 16
    for (int i = 0; i < VF32_LANES; i++) {
        words[i] = (vi32)codes[i];
    }
    transpose_words(words);
#pragma GCC unroll 16
    for (int64_t i = 0; i < VF32_LANES; i++) {
        store_row(to, i * apart, (vu8)words[i], shift);
    }
}

CPU_INLINE void turn_square(int32_t packing, int8_t *to, const code_reader *reader, const square *s,
                            vu8 shift)
{
    if (packing == 4 || packing == PACKING_TABLE) {
        turn_fours(packing, to, reader, s, shift);
        return;
    }
    const bool in_quads = packing_is_in_quads(packing);
    vu8 parts[2][VF32_LANES];
    for (int i = 0; i < VF32_LANES; i++) {
        const code_pair codes = in_quads
                                    ? read_in_order(packing, reader, s->rows[i], s->first, s->count)
                                    : read_codes(packing, reader, s->rows[i], s->first, s->count);
        parts[0][i] = codes.part[0];
        parts[1][i] = codes.part[1];
    }
    turn_codes(to, in_quads ? 1 : 2, parts[0], shift);
    if (!in_quads || s->count > VECTOR_BYTES) {
        turn_codes(to + (in_quads ? VF32_LANES : 1) * PANEL_BYTES, in_quads ? 1 : 2, parts[1],
                   shift);
    }
}

CPU_INLINE void turn_levels(int32_t packing, int8_t *to, const quantized *q, code_reader reader,
                            row_span span, vu8 shift)
{
    for (int64_t half = 0; half < 2; half++) {
        square s;
        for (int64_t i = 0; i < VF32_LANES; i++) {
            const int64_t row = span.row + cpu_min(half * VF32_LANES + i, span.rows - 1);
            s.rows[i] = q->bytes + row * q->row_bytes;
        }
        for (int64_t done = 0; done < span.count; done += CODE_STEP) {
            s.first = span.first + done;
            s.count = span.count - done;
            turn_square(packing, to + done * LEVEL_COLUMNS + half * VECTOR_BYTES, &reader, &s,
                        shift);
        }
    }
}

/* `from` has a row of `granules` for each column, and may be read for a vector past its end. */
static void turn_scales(float *to, const float *from, int64_t granules, int64_t columns)
{
    for (int64_t n = 0; n < 2 * cpu_ceil_div(granules, VF32_LANES); n++) {
        const int64_t first = n / 2 * VF32_LANES, column = n % 2 * VF32_LANES;
        vi32 words[VF32_LANES];
#pragma GCC unroll 16
        for (int64_t i = 0; i < VF32_LANES; i++) {
            words[i] = (vi32)vf32_load(from + cpu_min(column + i, columns - 1) * granules + first);
        }
        transpose_words(words);
#pragma GCC unroll 16
        for (int64_t i = 0; i < VF32_LANES; i++) {
            if (first + i < granules) {
                vf32_store(to + (first + i) * LEVEL_COLUMNS + column, (vf32)words[i]);
            }
        }
    }
}

void level_panel_pack(level_panel to, const quantized *q, row_span span, int32_t lift)
{
    const code_reader reader = code_reader_of(q);
    WITH_CONSTANT_PACKING(reader.packing, turn_levels, to.levels, q, reader, span,
                          vu8_splat(lift - level_centre(q)));

    _Alignas(64) float scales[LEVEL_COLUMNS * MOST_GRANULES + SCALES_SPILL];
    _Alignas(64) float offsets[LEVEL_COLUMNS * MOST_GRANULES + SCALES_SPILL];
    const int64_t granule = quantized_granule(q), first = span.first / granule;
    const int64_t granules = (span.first + span.count - 1) / granule + 1 - first;
    for (int64_t done = 0; done < granules; done += MOST_GRANULES) {
        const int64_t some = cpu_min(MOST_GRANULES, granules - done);
        scales_widen(scales, offsets, q, (row_span){span.row, span.rows, first + done, some},
                     granule, level_unit(q->scheme));
        turn_scales(to.scales + done * LEVEL_COLUMNS, scales, some, span.rows);
        if (to.offsets) {
            turn_scales(to.offsets + done * LEVEL_COLUMNS, offsets, some, span.rows);
        }
    }
}
