#include "grid.h"

#include "tile.h"

/* The multiply-adds that are worth a hand-off. */
#define MIN_WORK 150000.0

grid grid_cut(const product *p, int64_t batches, int64_t threads, read_costs costs)
{
    const int64_t width = panel_columns(p->dtype);
    /* A short or narrow product costs as much as a whole tile. */
    const double work = (double)cpu_max(p->m, 4) * (double)cpu_max(p->n, width) * (double)p->k;
    int64_t parts = batches >= 8 * threads ? 1 : threads / cpu_common_divisor(threads, batches);
    if (work < MIN_WORK * (double)parts) {
        parts = cpu_max(1, (int64_t)(work / MIN_WORK));
    }
    grid g = {.m = p->m, .n = p->n, .rows = p->m, .columns = p->n};
    double least = -1;
    for (int64_t down = 1; parts > 1 && down <= parts; down++) {
        const int64_t rows = cpu_min(p->m, cpu_round_up(cpu_ceil_div(p->m, down), 4));
        const int64_t columns =
            cpu_min(p->n, cpu_round_up(cpu_ceil_div(p->n, parts / down), width));
        const double cost =
            (double)rows * (double)columns + 8 * (double)(costs.a * rows + costs.b * columns);
        if (least < 0 || cost < least) {
            least = cost;
            g.rows = rows;
            g.columns = columns;
        }
    }
    g.down = cpu_ceil_div(p->m, g.rows);
    g.across = cpu_ceil_div(p->n, g.columns);
    g.count = batches * g.down * g.across;
    g.grain = work < MIN_WORK ? (int64_t)(MIN_WORK / (work + 2000)) + 1 : 1;
    return g;
}

piece grid_piece(const grid *g, int64_t index)
{
    const int64_t row = index / g->across % g->down * g->rows;
    const int64_t column = index % g->across * g->columns;
    return (piece){.batch = index / (g->across * g->down),
                   .row = row,
                   .rows = cpu_min(g->rows, g->m - row),
                   .column = column,
                   .columns = cpu_min(g->columns, g->n - column)};
}
