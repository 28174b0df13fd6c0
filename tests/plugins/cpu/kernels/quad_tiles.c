/* The VNNI tiles on a plain-C stand-in for the instruction, so that a machine without it tests them
 * too. This file is compiled for AVX2. */
#define CPU_ISA avx2
#include "kernels/simd/vector.h"

static vu32 stand_in(vu32 sums, vu32 a, vu32 b)
{
    for (int byte = 0; byte < VECTOR_BYTES; byte++) {
        const int lane = byte / 4, shift = byte % 4 * 8;
        sums[lane] += (uint32_t)((uint8_t)(a[lane] >> shift) * (int8_t)(b[lane] >> shift));
    }
    return sums;
}

#define quads_multiply_add stand_in
#include "kernels/int8/quad_tiles.c" /* NOLINT(bugprone-suspicious-include) */

#include "support/expect.h"

enum { MOST_COLUMNS = 5 * PANEL_COLUMNS, SLAB_TERMS = 64, UNTOUCHED = 12345 };

static uint32_t draw(uint32_t below)
{
    static uint32_t state = 1;
    state = state * 1664525U + 1013904223U;
    return (state >> 8) % below;
}

/* It has no byte to spare, so that the sanitizer sees any read past its end. */
static uint8_t *draw_bytes(int64_t count)
{
    uint8_t *bytes = malloc((size_t)count);
    require(bytes);
    for (int64_t i = 0; i < count; i++) {
        bytes[i] = (uint8_t)draw(256);
    }
    return bytes;
}

static byte_lines draw_lines(int64_t lines, int64_t terms, bool dense_terms)
{
    return (byte_lines){.data = draw_bytes(lines * terms),
                        .line_stride = dense_terms ? terms : 1,
                        .term_stride = dense_terms ? 1 : lines,
                        .zeros = draw_bytes(lines),
                        .zero_stride = draw(2),
                        .is_signed = draw(2)};
}

static int32_t centred(const byte_lines *x, int64_t line, int64_t term)
{
    const uint8_t byte = x->data[line * x->line_stride + term * x->term_stride];
    return byte_value(byte, x->is_signed) - line_zero(x, line);
}

/* For one strip and one run. */
static void multiply_by_tiles(const int8_product *p)
{
    static int8_strip strip;
    const int64_t stride = quad_tiles.panel_bytes(p->k);
    int8_t *panels = (int8_t *)draw_bytes(cpu_ceil_div(p->n, PANEL_COLUMNS) * stride);
    for (int64_t term = 0; term < p->k; term += SLAB_TERMS) {
        quad_tiles.fill_panels(panels, stride,
                               &(byte_rows){p->b.data + term * p->n, p->n, term,
                                            cpu_min(SLAB_TERMS, p->k - term), p->n,
                                            p->b.is_signed});
    }
    int32_t zeros[MOST_COLUMNS] = {0};
    for (int64_t column = 0; column < p->n; column++) {
        zeros[column] = panel_zero(&p->b, column);
    }
    strip.rows = p->m;
    strip.terms = p->k;
    quad_tiles.fill_strip(&strip, &p->a, 0, 0);
    quad_tiles.multiply(&strip, &(tile_row){panels, stride, p->n, zeros, p->b.zero_stride != 0,
                                            p->row_bias, p->c, MOST_COLUMNS});
    free(panels);
}

static int32_t expected(const int8_product *p, int64_t row, int64_t column)
{
    if (row >= p->m || column >= p->n) {
        return UNTOUCHED;
    }
    int32_t sum = p->row_bias ? p->row_bias[row] : UNTOUCHED;
    for (int64_t term = 0; term < p->k; term++) {
        sum += centred(&p->a, row, term) * centred(&p->b, column, term);
    }
    return sum;
}

TEST(tiles_are_exact_for_any_sizes_signs_and_zero_points)
{
    const int32_t biases[STRIP_ROWS] = {7, -8, 0, 1 << 20, -1, 99};
    for (int round = 0; round < 300; round++) {
        int32_t c[STRIP_ROWS * MOST_COLUMNS];
        for (size_t i = 0; i < COUNT_OF(c); i++) {
            c[i] = UNTOUCHED;
        }
        int8_product p = {.m = 1 + round % STRIP_ROWS, .n = 1 + draw(MOST_COLUMNS), .c = c};
        p.k = round < STRIP_ROWS ? STRIP_TERMS : 1 + draw(200);
        p.a = draw_lines(p.m, p.k, draw(2));
        p.b = draw_lines(p.n, p.k, false);
        p.row_bias = draw(2) ? biases : NULL;
        multiply_by_tiles(&p);
        for (int64_t i = 0; i < (int64_t)COUNT_OF(c); i++) {
            assert_int_equal(c[i], expected(&p, i / MOST_COLUMNS, i % MOST_COLUMNS));
        }
        const uint8_t *drawn[] = {p.a.data, p.a.zeros, p.b.data, p.b.zeros};
        for (size_t i = 0; i < COUNT_OF(drawn); i++) {
            free((void *)drawn[i]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tiles_are_exact_for_any_sizes_signs_and_zero_points)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
