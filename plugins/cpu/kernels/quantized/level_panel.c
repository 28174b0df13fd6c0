#include "level_panel.h"

#include "kernels/copy/copy.h"

enum { STRIDE = LEVEL_PANEL_DEPTH + 64, MOST_GRANULES = LEVEL_PANEL_DEPTH / 16 + 1 };

static void turn(void *to, const void *from, int64_t stride, int64_t words, int64_t columns)
{
    if (columns < LEVEL_COLUMNS) {
        memset(to, 0, (size_t)(words * PANEL_BYTES));
    }
    cpu_copy_matrix(to, LEVEL_COLUMNS, from, 1, stride, words, columns, 4);
}

void level_panel_pack(level_panel to, const quantized *q, row_span span, int32_t lift)
{
    _Alignas(64) int8_t levels[LEVEL_COLUMNS * STRIDE];
    float scales[LEVEL_COLUMNS * MOST_GRANULES + SCALES_SPILL];
    float offsets[LEVEL_COLUMNS * MOST_GRANULES + SCALES_SPILL];
    const int64_t granule = quantized_granule(q), first = span.first / granule;
    const int64_t granules = (span.first + span.count - 1) / granule + 1 - first;
    levels_unpack(levels, STRIDE, q, span, lift);
    turn(to.levels, levels, STRIDE / 4, cpu_round_up(span.count, granule) / 4, span.rows);
    scales_widen(scales, offsets, q, (row_span){span.row, span.rows, first, granules}, granule,
                 level_unit(q->scheme));
    turn(to.scales, scales, granules, granules, span.rows);
    if (scheme_has_offsets(q->scheme)) {
        turn(to.offsets, offsets, granules, granules, span.rows);
    }
}
