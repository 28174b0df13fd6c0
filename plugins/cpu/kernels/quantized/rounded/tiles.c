/* Some rows of the weight become a panel, with a lane for each. Tiles of x then cross it, and give
 * all of its lanes the same four bytes at a time. No panel is kept, since that would double the
 * weight's memory. */
#include "kernels/quantized/level_panel.h"
#include "rounded.h"

#ifdef CPU_HAS_QUADS

/* A tile has a sum of ints and one of floats for each row and each of two vectors. With 16
 * registers the latter wait in memory. NEON also holds 16 bytes of each row. */
#if VECTOR_BYTES <= 32
#define ROWS 4
#else
#define ROWS 6
#endif

/* The rounded rows that cross the weight together stay in the second-level cache, and so do the
 * panels of one task. Rows of fewer bytes stay in the first, and take one panel at a time. */
enum { X_BYTES = 640 << 10, NEAR_X_BYTES = 24 << 10, TASK_BYTES = 128 << 10, MOST_PANELS = 4 };

/* The epilogue is given this many rows at a time. */
enum { STRIP_ROWS = 24 };

typedef struct tiles_job {
    rounded_product p;
    int64_t row, rows; /* of x, that are rounded now */
    char *x;           /* for each tile and each granule, that granule of each of ROWS rows */
    int64_t tile_bytes, panel_bytes;
    int64_t panels;            /* of one task */
    int64_t across, task_rows; /* the tasks that share some rows, and how many those are */
    char *scratch;
} tiles_job;

typedef struct byte_tile {
    const char *x;
    level_panel panel; /* without offsets if the scheme has none */
    int64_t granules;
    const float *bias; /* or NULL */
    float *c;
    int64_t c_stride;
    const char *ahead; /* with each granule, `ahead_lines` more cache lines of it are fetched */
    int64_t ahead_lines;
} byte_tile;

/* The constants that make an instance of the loop. */
typedef struct form {
    byte_method method;
    int64_t granule;
    int rows;
} form;

CPU_INLINE const rounded_granule *granule_at(form f, const char *x, int row)
{
    return (const rounded_granule *)(x + row * rounded_granule_bytes(f.granule));
}

CPU_INLINE void add_granule(form f, vf32 sums[ROWS][2], const char *x, const int8_t *levels,
                            const float *scales)
{
    vi32 whole[ROWS][2];
#pragma GCC unroll 6
    for (int i = 0; i < f.rows; i++) {
        whole[i][0] = whole[i][1] =
            vi32_splat(is_lifted(f.method) ? granule_at(f, x, i)->start : 0);
    }
#pragma GCC unroll 8
    for (int64_t quad = 0; quad < f.granule / 4; quad++) {
        const vu8 left = vu8_load(levels + quad * PANEL_BYTES);
        const vu8 right = vu8_load(levels + quad * PANEL_BYTES + VECTOR_BYTES);
#pragma GCC unroll 6
        for (int i = 0; i < f.rows; i++) {
#ifdef VECTOR_NEON
            const vu32 sixteen =
                quads_load((const int32_t *)(granule_at(f, x, i) + 1) + quad / 4 * 4);
            whole[i][0] =
                (vi32)quads_multiply_add_lane((vu32)whole[i][0], sixteen, quad % 4, (vu32)left);
            whole[i][1] =
                (vi32)quads_multiply_add_lane((vu32)whole[i][1], sixteen, quad % 4, (vu32)right);
#else
            const vu8 four = (vu8)vi32_splat(((const int32_t *)(granule_at(f, x, i) + 1))[quad]);
            whole[i][0] = byte_sums_add(f.method, whole[i][0], left, four);
            whole[i][1] = byte_sums_add(f.method, whole[i][1], right, four);
            /* GCC would otherwise regroup the terms, and run out of registers. */
            __asm__("" : "+v"(whole[i][0]), "+v"(whole[i][1]));
#endif
        }
    }
#pragma GCC unroll 12
    for (int n = 0; n < 2 * f.rows; n++) {
        const vf32 scale = vf32_load(scales + n % 2 * VF32_LANES) * granule_at(f, x, n / 2)->scale;
        sums[n / 2][n % 2] =
            vf32_fma(byte_sums_total(f.method, whole[n / 2][n % 2]), scale, sums[n / 2][n % 2]);
    }
}

CPU_INLINE void multiply_rows(form f, const byte_tile *t)
{
    const int64_t x_step = ROWS * rounded_granule_bytes(f.granule), granules = t->granules;
    const level_panel panel = t->panel;
    vf32 sums[ROWS][2];
#pragma GCC unroll 12
    for (int n = 0; n < 2 * f.rows; n++) {
        sums[n / 2][n % 2] = t->bias ? vf32_load(t->bias + n % 2 * VF32_LANES) : (vf32){0};
        __builtin_prefetch(t->c + n / 2 * t->c_stride + n % 2 * VF32_LANES, 1);
    }
    const char *ahead = t->ahead;
    for (int64_t g = 0; g < granules; g++) {
        for (int64_t line = 0; line < t->ahead_lines; line++, ahead += 64) {
            __builtin_prefetch(ahead, 0, 2);
        }
        add_granule(f, sums, t->x + g * x_step, panel.levels + g * f.granule * LEVEL_COLUMNS,
                    panel.scales + g * LEVEL_COLUMNS);
    }
    for (int64_t g = 0; panel.offsets && g < granules; g++) {
#pragma GCC unroll 12
        for (int n = 0; n < 2 * f.rows; n++) {
            sums[n / 2][n % 2] = vf32_fma(
                vf32_load(panel.offsets + g * LEVEL_COLUMNS + n % 2 * VF32_LANES),
                vf32_splat(granule_at(f, t->x + g * x_step, n / 2)->sum), sums[n / 2][n % 2]);
        }
    }
#pragma GCC unroll 12
    for (int n = 0; n < 2 * f.rows; n++) {
        vf32_store(t->c + n / 2 * t->c_stride + n % 2 * VF32_LANES, sums[n / 2][n % 2]);
    }
}

/* A short tile goes two rows at a time, and then one. */
CPU_INLINE void multiply_tile_as(byte_method method, int64_t granule, byte_tile t, int64_t rows)
{
    if (rows == ROWS) {
        multiply_rows((form){method, granule, ROWS}, &t);
        return;
    }
    for (; rows >= 2; rows -= 2, t.ahead_lines = 0) {
        multiply_rows((form){method, granule, 2}, &t);
        t.x += 2 * rounded_granule_bytes(granule);
        t.c += 2 * t.c_stride;
    }
    if (rows) {
        multiply_rows((form){method, granule, 1}, &t);
    }
}

static CPU_NOINLINE void multiply_tile(const rounded_product *p, const byte_tile *t, int64_t rows)
{
    p->granule == 32 ? WITH_CONSTANT_METHOD(p->method, multiply_tile_as, 32, *t, rows)
                     : WITH_CONSTANT_METHOD(p->method, multiply_tile_as, 16, *t, rows);
}

static void pack_panel(const rounded_product *p, char *room, int64_t column, int64_t columns)
{
    const quantized *q = p->weight;
    const level_panel to = level_panel_at(room, q, q->length);
    level_panel_pack(to, q, (row_span){column, columns, 0, q->length},
                     is_lifted(p->method) ? level_centre(q) : 0);
    const float centre = (float)level_centre(q);
    for (int64_t i = 0; to.offsets && i < p->granules * LEVEL_COLUMNS; i++) {
        to.offsets[i] += centre * to.scales[i]; /* from that of a code to that of a level */
    }
}

/* A part of the result. Its rows count from job->row. */
typedef struct area {
    int64_t row, rows, column, columns;
} area;

static char *result_at(const tiles_job *job, int64_t row, int64_t column)
{
    const tn_operand *out = job->p.call->outputs[0];
    return (char *)tn_operand_data(out) +
           ((job->row + row) * out->dims[1] + column) * cpu_dtype_size(out->dtype);
}

static void area_done(const tiles_job *job, area a)
{
    cpu_block_done(job->p.call, result_at(job, a.row, a.column), a.rows, a.columns,
                   job->p.call->outputs[0]->dims[1]);
}

/* One tile crosses the panels, and each fetches a part of what follows `t->ahead`. */
static void cross_panels(const tiles_job *job, byte_tile *t, area a, char *panels)
{
    const tn_operand *out = job->p.call->outputs[0];
    _Alignas(64) float edge[ROWS][LEVEL_COLUMNS];
    t->x = job->x + a.row / ROWS * job->tile_bytes;
    for (int64_t done = 0; done < a.columns; done += LEVEL_COLUMNS, panels += job->panel_bytes) {
        const int64_t columns = cpu_min(LEVEL_COLUMNS, a.columns - done);
        const bool in_place = columns == LEVEL_COLUMNS && out->dtype == TN_F32;
        char *c = result_at(job, a.row, a.column + done);
        t->panel = level_panel_at(panels, job->p.weight, job->p.weight->length);
        t->bias = job->p.bias ? (const float *)job->p.bias + a.column + done : NULL;
        t->c = in_place ? (float *)c : edge[0];
        t->c_stride = in_place ? out->dims[1] : LEVEL_COLUMNS;
        multiply_tile(&job->p, t, a.rows);
        t->ahead += 64 * t->ahead_lines * t->granules;
        if (!in_place) {
            matrix_narrow(c, out->dims[1], out->dtype, (char *)edge, LEVEL_COLUMNS, a.rows,
                          columns);
        }
    }
}

/* The first tiles fetch the weight's next rows. */
static void multiply_area(const tiles_job *job, area a, char *panels, bool tells)
{
    const quantized *q = job->p.weight;
    for (int64_t done = 0; done < a.columns; done += LEVEL_COLUMNS) {
        pack_panel(&job->p, panels + done / LEVEL_COLUMNS * job->panel_bytes, a.column + done,
                   cpu_min(LEVEL_COLUMNS, a.columns - done));
    }
    quantized_fetch(q, a.column + a.columns, a.columns, false);
    const char *next = (const char *)q->bytes + (a.column + a.columns) * q->row_bytes;
    const int64_t lines = cpu_ceil_div(LEVEL_COLUMNS * job->p.granule * q->bits / 8, 64);
    const int64_t share = cpu_ceil_div(lines, cpu_max(1, a.rows / ROWS));
    byte_tile t = {.granules = job->p.granules, .ahead = next};
    for (int64_t strip = 0; strip < a.rows; strip += STRIP_ROWS) {
        const int64_t end = cpu_min(a.rows, strip + STRIP_ROWS);
        for (int64_t row = strip; row < end; row += ROWS) {
            t.ahead_lines = t.ahead < next + a.columns * q->row_bytes ? share : 0;
            cross_panels(job, &t,
                         (area){a.row + row, cpu_min(ROWS, end - row), a.column, a.columns},
                         panels);
        }
        if (tells) {
            area_done(job, (area){a.row + strip, end - strip, a.column, a.columns});
        }
    }
}

static void multiply_tasks(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const tiles_job *job = context;
    const int64_t n = job->p.call->outputs[0]->dims[1], width = job->panels * LEVEL_COLUMNS;
    char *panels = job->scratch + worker * job->panels * job->panel_bytes;
    /* An epilogue is quicker on long rows, so those of few wait for their neighbours. */
    const bool waits = job->rows <= STRIP_ROWS && job->task_rows >= job->rows;
    for (int64_t task = begin; task < end; task++) {
        const int64_t row = task / job->across * job->task_rows,
                      column = task % job->across * width;
        multiply_area(job,
                      (area){row, cpu_min(job->task_rows, job->rows - row), column,
                             cpu_min(width, n - column)},
                      panels, !waits);
    }
    if (waits) {
        area_done(job,
                  (area){0, job->rows, begin * width, cpu_min(end * width, n) - begin * width});
    }
}

static void round_rows(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const tiles_job *job = context;
    const int64_t size = rounded_granule_bytes(job->p.granule);
    for (int64_t row = begin; row < end; row++) {
        round_row(job->x + row / ROWS * job->tile_bytes + row % ROWS * size, ROWS * size, &job->p,
                  job->row + row);
    }
}

/* Rows are shared out too only if there are too few columns for the threads. */
static void cut(tiles_job *job, int64_t rows, int64_t n, int64_t threads)
{
    const int64_t panels = cpu_ceil_div(n, LEVEL_COLUMNS);
    const bool is_near = cpu_ceil_div(rows, ROWS) * job->tile_bytes <= NEAR_X_BYTES;
    const int64_t most = is_near ? 1 : cpu_min(MOST_PANELS, TASK_BYTES / job->panel_bytes);
    job->panels = cpu_max(1, cpu_min(most, panels / (8 * threads)));
    job->across = cpu_ceil_div(panels, job->panels);
    const int64_t down = threads == 1 ? 1 : cpu_ceil_div(4 * threads, job->across);
    job->task_rows = cpu_round_up(cpu_ceil_div(rows, down), 2 * (int64_t)STRIP_ROWS);
}

tn_status multiply_rounded_tiles(const rounded_product *p)
{
    cpu_pool *pool = cpu_pool_of(p->call);
    const int64_t m = p->call->outputs[0]->dims[0], n = p->call->outputs[0]->dims[1];
    const int64_t k = p->weight->length;
    tiles_job job = {.p = *p,
                     .tile_bytes = p->granules * ROWS * rounded_granule_bytes(p->granule),
                     .panel_bytes = level_panel_bytes(p->weight, k)};
    const int64_t most = cpu_max(X_BYTES / job.tile_bytes, 16) * ROWS;
    const int64_t rows = cpu_round_up(cpu_ceil_div(m, cpu_ceil_div(m, most)), ROWS);
    const int64_t x_bytes = cpu_round_up(rows / ROWS * job.tile_bytes, 64);
    cut(&job, rows, n, cpu_pool_threads(pool));
    const int64_t grain = 1 + 400000 / (cpu_min(m, job.task_rows) * k * LEVEL_COLUMNS * job.panels);
    const int64_t workers =
        cpu_pool_width(pool, job.across * cpu_ceil_div(rows, job.task_rows), grain);
    const tn_status status = cpu_scratch(
        p->call, (size_t)(x_bytes + workers * job.panels * job.panel_bytes), (void **)&job.x);
    if (status != TN_OK) {
        return status;
    }
    job.scratch = job.x + x_bytes;
    for (job.row = 0; job.row < m; job.row += rows) {
        job.rows = cpu_min(rows, m - job.row);
        cpu_parallel_for(pool, job.rows, (1 + 2048 / k) * ROWS, round_rows, &job);
        cpu_parallel_for(pool, job.across * cpu_ceil_div(job.rows, job.task_rows), grain,
                         multiply_tasks, &job);
    }
    return TN_OK;
}

#endif
