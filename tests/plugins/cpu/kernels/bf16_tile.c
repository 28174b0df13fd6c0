/* The bf16 tile on its stand-ins for the instructions, so that a machine without them tests it too.
 */
#define CPU_ISA baseline
#include "kernels/product/bf16_tile.c" /* NOLINT(bugprone-suspicious-include) */

#include "support/expect.h"

enum { COLUMNS = PANEL_BYTES / 4, MOST_DEPTH = 21 };

static float whole_number(void)
{
    static uint32_t state = 1;
    state = state * 1664525U + 1013904223U;
    return (float)(state >> 24) - 128;
}

/* Small whole numbers are exact in bf16, and so are their sums in f32. */
TEST(tiles_are_exact_for_any_rows_and_depth)
{
    for (int round = 0; round < MOST_ROWS * MOST_DEPTH; round++) {
        const int64_t rows = 1 + round % MOST_ROWS, depth = 1 + round / MOST_ROWS;
        float a[MOST_ROWS * MOST_DEPTH], b[MOST_DEPTH][COLUMNS], start[COLUMNS];
        float c[MOST_ROWS + 1][COLUMNS] = {{0}};
        uint16_t narrow_a[MOST_ROWS * MOST_DEPTH], panel[MOST_DEPTH * COLUMNS];
        for (int64_t i = 0; i < rows * depth; i++) {
            a[i] = whole_number();
        }
        for (int64_t i = 0; i < depth * COLUMNS; i++) {
            start[i % COLUMNS] = b[i / COLUMNS][i % COLUMNS] = whole_number();
        }
        memset(narrow_a, 0xff, sizeof narrow_a); /* NaN, for a read past an odd depth to find */
        memset(panel, 0xff, sizeof panel);
        bf16_round(narrow_a, a, rows * depth);
        pack_dense_rows(TN_F32, (char *)panel, (matrix){b, COLUMNS, 1}, depth, 1);
        bf16_tile(&(tile){.rows = rows,
                          .depth = depth,
                          .a = (const char *)narrow_a,
                          .a_row = 2 * depth,
                          .b = (const char *)panel,
                          .ahead = (const char *)panel,
                          .start = (const char *)start,
                          .c = (char *)c,
                          .c_row = sizeof c[0]});
        for (int64_t i = 0; i < (rows + 1) * COLUMNS; i++) {
            const int64_t row = i / COLUMNS, column = i % COLUMNS;
            float expected = row < rows ? start[column] : 0;
            for (int64_t k = 0; k < depth && row < rows; k++) {
                expected += a[row * depth + k] * b[k][column];
            }
            assert_true(c[row][column] == expected);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(tiles_are_exact_for_any_rows_and_depth)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
