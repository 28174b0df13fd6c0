/* Cuts int8 products into pieces for the pool, and each piece into blocks for the caches. A block
 * of b's panels stays in the second level, while one strip of a after another passes over it. */
#include "product.h"

#include "kernels/copy/copy.h"
#include "kernels/product/grid.h"
#include "tile.h"

enum {
    BLOCK_COLUMNS = 256,
    SLAB_TERMS = 64, /* rows of b that are gathered or transposed before they go into panels */
    /* With more rows, packing is too small a part of the product to be worth the memory. */
    MOST_ROWS_TO_PACK_FOR = 256,
    FEWEST_BYTES_TO_PACK = 8 << 10
};

typedef uint8_t byte_slab[SLAB_TERMS][BLOCK_COLUMNS];

typedef struct workspace {
    int8_strip strip;
    int32_t zeros[BLOCK_COLUMNS];
    _Alignas(64) byte_slab slab;
    int8_t panels[];
} workspace;

static const tile_method *method_of(const tn_call *call CPU_UNUSED)
{
#ifdef CPU_HAS_QUADS
    if (cpu_has_quads(call)) {
        return &quad_tiles;
    }
#endif
    return &pair_tiles;
}

/* For at most BLOCK_COLUMNS columns, from the start of a run on. */
static void pack_block(const tile_method *method, const int8_product *p, byte_block block,
                       int8_t *panels, int64_t panel_stride, byte_slab slab)
{
    const byte_lines *b = &p->b;
    for (int64_t done = 0; done < block.terms; done += SLAB_TERMS) {
        const byte_block part = {block.term + done, cpu_min(SLAB_TERMS, block.terms - done),
                                 block.column, block.columns};
        byte_rows rows = {.data = slab[0],
                          .pitch = BLOCK_COLUMNS,
                          .term = done % STRIP_TERMS,
                          .terms = part.terms,
                          .columns = part.columns,
                          .is_signed = b->is_signed};
        if (p->gather) {
            p->gather(p, part, slab[0], rows.pitch);
        } else if (b->line_stride == 1) {
            rows.data = b->data + part.term * b->term_stride + part.column;
            rows.pitch = b->term_stride;
        } else {
            cpu_copy_matrix(slab, rows.pitch,
                            b->data + part.term * b->term_stride + part.column * b->line_stride,
                            b->term_stride, b->line_stride, part.terms, part.columns, 1);
        }
        method->fill_panels(panels + method->panel_bytes(done - rows.term), panel_stride, &rows);
    }
}

static void multiply_block(const tile_method *method, const int8_product *p, piece part,
                           byte_block block, workspace *space)
{
    int32_t starts[STRIP_ROWS] = {0};
    tile_row tiles = {.panels = space->panels,
                      .panel_stride = method->panel_bytes(p->packed ? p->k : block.terms),
                      .columns = block.columns,
                      .zeros = space->zeros,
                      .zeros_vary = p->b.zero_stride != 0,
                      .starts = block.term == 0 ? starts : NULL,
                      .c_stride = p->n};
    if (p->packed) {
        tiles.panels = p->packed + block.column / PANEL_COLUMNS * tiles.panel_stride +
                       method->panel_bytes(block.term);
    } else {
        pack_block(method, p, block, space->panels, tiles.panel_stride, space->slab);
    }
    space->strip.terms = block.terms;
    for (int64_t row = part.row; row < part.row + part.rows; row += space->strip.rows) {
        /* Four rows and four take less time than six and two. */
        const int64_t left = part.row + part.rows - row;
        space->strip.rows = left <= STRIP_ROWS ? left : cpu_min(STRIP_ROWS, (left + 1) / 2);
        for (int64_t r = 0; p->row_bias && r < space->strip.rows; r++) {
            starts[r] = p->row_bias[row + r];
        }
        tiles.c = p->c + row * p->n + block.column;
        method->fill_strip(&space->strip, &p->a, row, block.term);
        method->multiply(&space->strip, &tiles);
    }
}

static void read_zeros(byte_lines b, byte_block block, int32_t *zeros)
{
    const int32_t first = panel_zero(&b, block.column);
    cpu_fill(zeros, &first, cpu_round_up(block.columns, PANEL_COLUMNS), sizeof first);
    for (int64_t i = 1; b.zero_stride != 0 && i < block.columns; i++) {
        zeros[i] = panel_zero(&b, block.column + i);
    }
}

static void multiply_piece(const tile_method *method, const int8_product *p, piece part,
                           workspace *space)
{
    const int64_t end = part.column + part.columns;
    for (byte_block block = {.column = part.column}; block.column < end;
         block.column += BLOCK_COLUMNS) {
        block.columns = cpu_min(BLOCK_COLUMNS, end - block.column);
        if (block.column == part.column || p->b.zero_stride != 0) {
            read_zeros(p->b, block, space->zeros);
        }
        for (block.term = 0; block.term < p->k; block.term += STRIP_TERMS) {
            block.terms = cpu_min(STRIP_TERMS, p->k - block.term);
            multiply_block(method, p, part, block, space);
        }
    }
}

typedef struct product_job {
    const tn_call *call;
    const int8_batch *batch;
    grid grid;
    char *scratch;
    int64_t worker_bytes;
} product_job;

static void multiply_pieces(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const product_job *job = context;
    for (int64_t index = begin; index < end; index++) {
        const piece part = grid_piece(&job->grid, index);
        int8_product p = job->batch->first;
        job->batch->advance(job->call, part.batch, &p);
        p.c += part.batch * p.m * p.n;
        multiply_piece(method_of(job->call), &p, part,
                       (workspace *)(job->scratch + worker * job->worker_bytes));
    }
}

tn_status int8_multiply(const tn_call *call, const int8_batch *batch)
{
    const int8_product *p = &batch->first;
    /* The panels of an i32 product are as wide as these, so its cuts fall between them. */
    const product sizes = {.dtype = TN_I32, .m = p->m, .n = p->n, .k = p->k};
    product_job job = {.call = call, .batch = batch};
    job.grid = grid_cut(&sizes, batch->count, cpu_pool_threads(cpu_pool_of(call)),
                        (read_costs){1, p->packed ? 1 : 2});
    const int64_t panels = cpu_ceil_div(cpu_min(job.grid.columns, BLOCK_COLUMNS), PANEL_COLUMNS);
    const int64_t block_bytes =
        p->packed ? 0 : panels * method_of(call)->panel_bytes(cpu_min(p->k, STRIP_TERMS));
    job.worker_bytes = cpu_round_up((int64_t)sizeof(workspace) + block_bytes, 64);
    return parallel_for_with_scratch(call, job.grid.count, job.grid.grain, multiply_pieces, &job,
                                     job.worker_bytes, &job.scratch);
}

typedef struct packing {
    const tile_method *method;
    const int8_product *p;
    int8_t *panels;
} packing;

static void pack_blocks(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const packing *job = context;
    const int64_t stride = job->method->panel_bytes(job->p->k);
    byte_slab slab;
    for (int64_t column = begin * BLOCK_COLUMNS; column < end * BLOCK_COLUMNS;
         column += BLOCK_COLUMNS) {
        const byte_block block = {0, job->p->k, column, cpu_min(BLOCK_COLUMNS, job->p->n - column)};
        pack_block(job->method, job->p, block, job->panels + column / PANEL_COLUMNS * stride,
                   stride, slab);
    }
}

static tn_status pack(const tn_call *call, const tn_attachment *wanted, void *buffer)
{
    const int8_product *p = wanted->context;
    cpu_parallel_for(cpu_pool_of(call), cpu_ceil_div(p->n, BLOCK_COLUMNS), 1 + 64 / p->k,
                     pack_blocks, &(packing){method_of(call), p, buffer});
    return TN_OK;
}

tn_status int8_attach_panels(const tn_call *call, const tn_operand *of, int8_product *p)
{
    const tile_method *method = method_of(call);
    const int64_t bytes = cpu_ceil_div(p->n, PANEL_COLUMNS) * method->panel_bytes(p->k);
    /* Panels must not be much larger than b, as those of a narrow or a broadcast one would be. */
    if (bytes < FEWEST_BYTES_TO_PACK || 4 * bytes > 5 * p->k * p->n || p->b.line_stride == 0 ||
        p->b.term_stride == 0) {
        return TN_OK;
    }
    tn_operand view = *of;
    view.dims[0] = 1;
    view.strides[0] = 0;
    view.count = p->k * p->n;
    const tn_attachment wanted = {.size = sizeof wanted,
                                  .replaces_source = true,
                                  .source = &view,
                                  .key = method->layout,
                                  .key_bytes = strlen(method->layout),
                                  .bytes = (size_t)bytes,
                                  .fill = p->m <= MOST_ROWS_TO_PACK_FOR ? pack : NULL,
                                  .context = p};
    return cpu_attach(call, &wanted, (void **)&p->packed);
}
