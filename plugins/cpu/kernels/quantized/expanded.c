/* linear and matmul with a quantized weight, which is expanded one cache block at a time. */
#include "kernels/product/blocked.h"
#include "kernels/product/grid.h"
#include "level_panel.h"
#include "methods.h"
#include "values.h"

/* The bytes of sums that are expanded at a time, on their way into panels. */
#define BUFFER_BYTES ((int64_t)32 << 10)

/* The depth of a level panel that fits there. */
#define LEVELS_DEPTH ((int64_t)512)

typedef struct product_job {
    const tn_call *call;
    quantized weight;
    product whole;
    panel_source source;
    const char *bias;
    grid grid;
    char *scratch;
    int64_t worker_bytes;
} product_job;

typedef struct weight_part {
    const quantized *weight;
    tn_dtype sum;
    int64_t first_column;
    char *buffer;
} weight_part;

/* For linear: each column of b is a quantized row. */
static void pack_columns(const void *context, char *to, int64_t k, int64_t depth, int64_t column,
                         int64_t columns)
{
    const weight_part *part = context;
    const int64_t width = panel_columns(part->sum);
    for (int64_t first = 0; first < columns; first += width) {
        const int64_t count = cpu_min(width, columns - first);
        for (int64_t done = 0, some; done < depth; done += some, to += some * PANEL_BYTES) {
            some = cpu_min(BUFFER_BYTES / PANEL_BYTES, depth - done);
            quantized_read(part->buffer, part->sum, part->weight,
                           (row_span){part->first_column + column + first, count, k + done, some});
            panels_pack(to, (matrix){part->buffer, 1, some}, part->sum, some, count);
        }
    }
}

/* What the scale multiplies, for one byte of each lane. */
CPU_INLINE vf32 value_in_lanes(value_kind kind, vu32 four, int byte, float centre)
{
    const vi32 on_top = (vi32)(four << (24 - 8 * byte));
    if (kind == OF_F8) {
        return (vf32)((vi32)value_on_top(kind, on_top) | ((on_top & 0x7f000000) == 0x7f000000));
    }
    const vf32 level = __builtin_convertvector(on_top >> 24, vf32);
    return kind == OF_ELEMENTS ? level + centre : level;
}

/* Writes the elements of a level panel that starts at element `first`. */
CPU_INLINE void expand_levels(value_kind kind, float *to, level_panel from, const quantized *q,
                              int64_t first, int64_t depth)
{
    const int shift = quantized_granule(q) == 32 ? 5 : 4;
    const int64_t apart = packing_is_in_quads(packing_of(q)) ? 1 : 2;
    const float centre = (float)level_centre(q);
    for (int64_t row = 0; row < cpu_round_up(depth, 8) / 4; row++) {
        const int64_t k = apart == 1 ? 4 * row : 4 * row - 3 * (row & 1);
        const int64_t granule = ((first + row / 2 * 8) >> shift) - (first >> shift);
#pragma GCC unroll 2
        for (int64_t at = 0; at < LEVEL_COLUMNS; at += VF32_LANES) {
            const vu32 four = (vu32)vf32_load((float *)from.levels + row * LEVEL_COLUMNS + at);
            const vf32 scale = vf32_load(from.scales + granule * LEVEL_COLUMNS + at);
            const vf32 offset = kind == OF_ELEMENTS
                                    ? vf32_load(from.offsets + granule * LEVEL_COLUMNS + at)
                                    : scale;
#pragma GCC unroll 4
            for (int i = 0; i < 4; i++) {
                const vf32 scaled = value_in_lanes(kind, four, i, centre) * scale;
                if (k + i * apart < depth) {
                    vf32_store(to + (k + i * apart) * LEVEL_COLUMNS + at,
                               kind == OF_ELEMENTS ? scaled + offset : scaled);
                }
            }
        }
    }
}

/* The same as pack_columns in f32, but it transposes bytes. */
static void pack_levels(const void *context, char *to, int64_t k, int64_t depth, int64_t column,
                        int64_t columns)
{
    const weight_part *part = context;
    const quantized *q = part->weight;
    const value_kind kind = value_kind_of(q);
    const level_panel levels = level_panel_at(part->buffer, q, LEVELS_DEPTH);
    for (int64_t first = 0; first < columns; first += LEVEL_COLUMNS) {
        const int64_t row = part->first_column + column + first;
        const int64_t rows = cpu_min(LEVEL_COLUMNS, columns - first);
        for (int64_t done = 0, some; done < depth; done += some, to += some * PANEL_BYTES) {
            some = cpu_min(LEVELS_DEPTH, depth - done);
            level_panel_pack(levels, q, (row_span){row, rows, k + done, some}, 0);
            kind == OF_F8 ? expand_levels(OF_F8, (float *)to, levels, q, k + done, some)
            : kind == OF_ELEMENTS
                ? expand_levels(OF_ELEMENTS, (float *)to, levels, q, k + done, some)
                : expand_levels(OF_LEVELS, (float *)to, levels, q, k + done, some);
        }
    }
}

/* For matmul: each row of b is one. */
static void pack_rows(const void *context, char *to, int64_t k, int64_t depth, int64_t column,
                      int64_t columns)
{
    const weight_part *part = context;
    const int64_t bytes = columns * sum_size(part->sum);
    const int64_t most_rows = (BUFFER_BYTES - PANEL_BYTES) / bytes;
    for (int64_t done = 0, rows; done < depth; done += rows) {
        rows = cpu_min(most_rows, depth - done);
        quantized_read(part->buffer, part->sum, part->weight,
                       (row_span){k + done, rows, part->first_column + column, columns});
        memset(part->buffer + rows * bytes, 0, PANEL_BYTES);
        for (int64_t row = 0; row < rows; row++, to += PANEL_BYTES) {
            for (int64_t at = 0; at < bytes; at += PANEL_BYTES) {
                memcpy(to + at * depth, part->buffer + row * bytes + at, PANEL_BYTES);
            }
        }
    }
}

static void multiply_pieces(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const product_job *job = context;
    const tn_dtype sum = sum_dtype(job->whole.dtype);
    char *scratch = job->scratch + worker * job->worker_bytes;
    for (int64_t index = begin; index < end; index++) {
        const piece part = grid_piece(&job->grid, index);
        const blocked_product one = {
            .p = piece_of(job->whole, part),
            .column_bias = job->bias ? job->bias + part.column * sum_size(sum) : NULL,
            .source = job->source,
            .context = &(weight_part){&job->weight, sum, part.column, scratch},
            .call = job->call};
        blocked_multiply(&one, scratch + BUFFER_BYTES);
    }
}

tn_status multiply_expanded(const tn_call *call, const quantized *weight, const char *bias)
{
    const tn_operand *x = call->inputs[0], *out = call->outputs[0];
    const bool by_levels = x->dtype != TN_F64 && quantized_has_granules(weight);
    product_job job = {.call = call,
                       .weight = *weight,
                       .whole = {.dtype = out->dtype,
                                 .m = out->dims[0],
                                 .n = out->dims[1],
                                 .k = x->dims[1],
                                 .a = {tn_operand_data(x), x->dims[1], 1},
                                 .b = {weight->bytes, 0, 0},
                                 .c = tn_operand_data(out),
                                 .c_stride = out->dims[1]},
                       .source = call->op == TN_OP_MATMUL ? pack_rows
                                 : by_levels              ? pack_levels
                                                          : pack_columns,
                       .bias = bias};
    job.grid = grid_cut(&job.whole, 1, cpu_pool_threads(cpu_pool_of(call)), (read_costs){1, 8});
    job.worker_bytes = BUFFER_BYTES + blocked_scratch_bytes(out->dtype, job.grid.rows,
                                                            job.grid.columns, job.whole.k);
    return parallel_for_with_scratch(call, job.grid.count, job.grid.grain, multiply_pieces, &job,
                                     job.worker_bytes, &job.scratch);
}
