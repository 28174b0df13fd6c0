#include "packed.h"

#include <string.h>

#include "kernels/copy/copy.h"

/* With more rows, packing is too small a part of the product to be worth the memory. */
#define MAX_ROWS ((int64_t)256)

/* Rows of b that are packed together, so that its cache lines are used up while they are near. */
#define SLAB_ROWS ((int64_t)256)

typedef struct packing {
    const product *p;
    char *panels;
} packing;

static void pack_panels(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const packing *job = context;
    const product *p = job->p;
    const int64_t width = panel_columns(p->dtype), row_bytes = packed_row_bytes(p->dtype);
    for (int64_t k = 0; k < p->k; k += SLAB_ROWS) {
        const int64_t rows = cpu_min(SLAB_ROWS, p->k - k);
        for (int64_t panel = begin; panel < end; panel++) {
            char *to = job->panels + (panel * p->k + k) * row_bytes;
            const int64_t columns = cpu_min(width, p->n - panel * width);
            if (columns < width) {
                memset(to, 0, (size_t)(rows * row_bytes));
            }
            const matrix b = matrix_from(p->b, p->dtype, k, panel * width);
            cpu_copy_matrix(to, width, b.data, b.row_stride, b.column_stride, rows, columns,
                            cpu_dtype_size(p->dtype));
        }
    }
}

static tn_status pack(const tn_call *call, const tn_attachment *wanted, void *buffer)
{
    const product *p = wanted->context;
    cpu_parallel_for(cpu_pool_of(call), cpu_ceil_div(p->n, panel_columns(p->dtype)),
                     1 + 1024 / p->k, pack_panels, &(packing){p, buffer});
    return TN_OK;
}

/* Panels must not be much larger than b, as those of a narrow or a broadcast one would be. */
static bool can_pack(const product_batch *batch)
{
    const product *p = &batch->p;
    const int64_t width = panel_columns(p->dtype);
    return p->k > 1 && (batch->count == 1 || batch->b_stride == 0) &&
           cpu_dtype_in(p->dtype, TN_DTYPES_FLOAT) && 4 * cpu_round_up(p->n, width) <= 5 * p->n &&
           p->b.row_stride != 0 && p->b.column_stride != 0 && p->b.row_stride != p->b.column_stride;
}

tn_status packed_attach(const tn_call *call, product_batch *batch)
{
    product *p = &batch->p;
    const tn_operand *b = call->inputs[1];
    if (!can_pack(batch)) {
        return TN_OK;
    }
    /* linear and matmul name one matrix in the same way, and so share its panels. */
    const tn_operand view = {.size = sizeof view,
                             .dtype = b->dtype,
                             .rank = 2,
                             .bits = b->bits,
                             .buffer = b->buffer,
                             .offset = b->offset,
                             .count = p->k * p->n,
                             .dims = {p->k, p->n},
                             .strides = {p->b.row_stride, p->b.column_stride}};
    const int64_t panels = cpu_ceil_div(p->n, panel_columns(p->dtype));
    /* One row reads b more quickly where it lies. */
    const bool pays = p->m > 1 && p->m <= MAX_ROWS;
    const tn_attachment wanted = {.size = sizeof wanted,
                                  .replaces_source = true,
                                  .only_if_mapped = p->m == 1,
                                  .source = &view,
                                  .key = "panels",
                                  .key_bytes = sizeof "panels",
                                  .bytes = (size_t)(panels * p->k * packed_row_bytes(p->dtype)),
                                  .fill = pays ? pack : NULL,
                                  .context = p};
    return cpu_attach(call, &wanted, (void **)&batch->packed);
}
