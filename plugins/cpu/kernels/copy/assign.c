/* assign: any view to any view, which is also how the core fills, joins and makes contiguous. */
#include <stdalign.h>
#include <string.h>

#include "copy.h"
#include "walk.h"

enum {
    TILE_BYTES = 32 << 10,
    GRAIN_BYTES = 64 << 10,
    TURNED_ROW_BYTES = 512,  /* of a transposed patch */
    STREAMED_ROW_BYTES = 256 /* at least, or too many cache lines are written in part */
};

typedef struct assignment {
    cpu_walk walk;
    bool stream;
} assignment;

/* The hardware does not foresee where a transposed source goes on, so that is prefetched. */
static void stream_patch(const cpu_walk *walk, const cpu_patch *patch)
{
    alignas(64) char tile[TILE_BYTES];
    const int64_t size = walk->sizes[0];
    const char *from = patch->data[1];
    int64_t stride = walk->row_strides[1];
    if (walk->column_strides[1] != 1) {
        cpu_copy_matrix(tile, patch->columns, from, stride, walk->column_strides[1], patch->rows,
                        patch->columns, size);
        from = tile;
        stride = patch->columns;
    }
    const bool turned = walk->transposed && walk->row_strides[1] == 1;
    const int64_t share = turned ? cpu_ceil_div(patch->columns, patch->rows) : 0;
    for (int64_t r = 0; r < patch->rows; r++) {
        for (int64_t c = r * share; c < cpu_min((r + 1) * share, patch->columns); c++) {
            cpu_prefetch(patch->data[1] + (c * walk->column_strides[1] + patch->rows) * size,
                         patch->rows * size);
        }
        cpu_stream(patch->data[0] + r * walk->row_strides[0] * size, from + r * stride * size,
                   patch->columns * size);
    }
}

static void copy_patch(const cpu_walk *walk, const cpu_patch *patch)
{
    const int64_t size = walk->sizes[0];
    if (walk->column_strides[0] == 1) {
        cpu_copy_matrix(patch->data[0], walk->row_strides[0], patch->data[1], walk->row_strides[1],
                        walk->column_strides[1], patch->rows, patch->columns, size);
        return;
    }
    for (int64_t r = 0; r < patch->rows; r++) {
        cpu_copy_strided(patch->data[0] + r * walk->row_strides[0] * size, walk->column_strides[0],
                         patch->data[1] + r * walk->row_strides[1] * size, walk->column_strides[1],
                         patch->columns, size);
    }
}

static void assign_patches(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const assignment *job = context;
    cpu_patch patch;
    cpu_walk_seek(&job->walk, begin, &patch);
    for (int64_t i = begin; i < end; i++, cpu_walk_next(&job->walk, &patch)) {
        (job->stream ? stream_patch : copy_patch)(&job->walk, &patch);
    }
    if (job->stream) {
        cpu_stream_end();
    }
}

static CPU_NOINLINE tn_status assign_by_walk(const tn_call *call)
{
    const tn_operand *out = call->outputs[0];
    const int64_t size = out->bits / 8;
    assignment job;
    cpu_walk_plan(&job.walk, call);
    const cpu_walk *walk = &job.walk;
    const bool large = cpu_should_stream(2 * out->count * size) && walk->column_strides[0] == 1;
    const int64_t elements = (large ? TILE_BYTES : TILE_BYTES / 2) / size;
    const int64_t turned_columns = (large ? TURNED_ROW_BYTES : TURNED_ROW_BYTES / 2) / size;
    cpu_walk_cut(&job.walk, elements, walk->transposed ? turned_columns : elements,
                 large && walk->transposed);
    job.stream = large && walk->patch_columns * size >= STREAMED_ROW_BYTES;
    cpu_share_out(call, walk->patch_count, walk->patch_rows * walk->patch_columns,
                  GRAIN_BYTES / size, assign_patches, &job);
    return TN_OK;
}

static tn_status assign(const tn_call *call)
{
    const tn_operand *in = call->inputs[0], *out = call->outputs[0];
    const int64_t size = (uint32_t)out->bits / 8;
    if (out->count > CPU_SMALL_COUNT) {
        return assign_by_walk(call);
    }
    if (out->count == 1) {
        memcpy(tn_operand_data(out), tn_operand_data(in), (size_t)size);
    } else if (cpu_is_dense(out)) {
        cpu_copy_operand(tn_operand_data(out), in);
    } else if (out->rank == 2 && out->strides[1] == 1) {
        cpu_copy_matrix(tn_operand_data(out), out->strides[0], tn_operand_data(in), in->strides[0],
                        in->strides[1], out->dims[0], out->dims[1], size);
    } else {
        return assign_by_walk(call);
    }
    return TN_OK;
}

/* The bits after the last element may be another view's, so they stay. */
static tn_status assign_packed(const tn_call *call)
{
    const tn_operand *out = call->outputs[0];
    const uint8_t *from = tn_operand_data(call->inputs[0]);
    uint8_t *to = tn_operand_data(out);
    const int64_t whole = out->count * out->bits / 8;
    const uint32_t rest = (1U << out->count * out->bits % 8) - 1;
    uint32_t last = 0;
    if (call->inputs[0]->immediate) {
        uint32_t pattern = 0; /* three bytes hold a whole number of elements */
        for (int32_t bit = 0; bit < 24; bit += out->bits) {
            pattern |= (*from & ((1U << out->bits) - 1)) << bit;
        }
        for (int64_t i = 0; i < whole; i++) {
            to[i] = (uint8_t)(pattern >> i % 3 * 8);
        }
        last = pattern >> whole % 3 * 8;
    } else {
        memcpy(to, from, (size_t)whole);
        last = rest ? from[whole] : 0;
    }
    if (rest) {
        to[whole] = (uint8_t)((to[whole] & ~rest) | (last & rest));
    }
    return TN_OK;
}

#define FLAGS (TN_KERNEL_STRIDED | TN_KERNEL_IMMEDIATE)

static const cpu_kernel kernels[] = {
    {.op = TN_OP_ASSIGN, .dtypes = TN_DTYPES_UNPACKED, .flags = FLAGS, .function = assign},
    {.op = TN_OP_ASSIGN, .dtypes = TN_DTYPES_PACKED, .flags = FLAGS, .function = assign_packed},
};
CPU_KERNEL_GROUP(assign, kernels)
