#include "map.h"

#include <stdalign.h>

#include "columns.h"
#include "kernels/cast/convert.h"
#include "kernels/copy/copy.h"
#include "kernels/copy/walk.h"
#include "kernels/simd/vector.h"

enum {
    MOST_INPUTS = WALK_OPERANDS - 1,
    TILE_BYTES = 4096,
    STREAM_BYTES = 1024, /* short bursts keep reads and writes in flight together */
    PREFETCH_AHEAD = 8192,
    SHORT_ROW = 32 /* shorter rows are joined in a tile, to save calls of the loop */
};

typedef struct map_job {
    cpu_walk walk;
    const tn_call *call;
    cpu_loop loop;
    tn_dtype dtypes[WALK_OPERANDS]; /* as the loop takes them, the output first */
    int64_t sizes[WALK_OPERANDS];
    bool tiled[WALK_OPERANDS]; /* it passes through a tile */
    bool stream;
    int32_t prefetched; /* the input to fetch ahead while the output is streamed, or 0 */
    int32_t column;     /* see column_operand */
} map_job;

/* A dense copy of part of an input. A broadcast one serves many patches. */
typedef struct input_tile {
    alignas(64) char data[TILE_BYTES];
    const char *source;
    int64_t rows, columns;
} input_tile;

static void load_tile(const map_job *job, const cpu_patch *patch, int32_t operand, input_tile *tile)
{
    if (tile->source == patch->data[operand] && tile->columns == patch->columns &&
        tile->rows >= patch->rows) {
        return;
    }
    tile->source = patch->data[operand];
    tile->rows = patch->rows;
    tile->columns = patch->columns;
    cpu_densify(tile->data, job->dtypes[operand],
                &(cpu_strided){tile->source, job->call->inputs[operand - 1]->dtype, tile->rows,
                               tile->columns, job->walk.row_strides[operand],
                               job->walk.column_strides[operand]});
}

/* For an output that is narrowed, streamed or both. */
static CPU_NOINLINE void run_through_tile(const map_job *job, char *out, const void *const *in,
                                          int64_t count)
{
    alignas(64) char wide[TILE_BYTES];
    alignas(64) char narrow[STREAM_BYTES];
    const tn_dtype dtype = job->call->outputs[0]->dtype;
    const int64_t size = job->walk.sizes[0];
    const int64_t widest = cpu_max(job->sizes[0], job->sizes[1]);
    const int64_t most =
        job->stream ? cpu_min(STREAM_BYTES / size, TILE_BYTES / 2 / widest) : count;
    for (int64_t done = 0; done < count; done += most) {
        const int64_t part = cpu_min(most, count - done);
        const void *from[MOST_INPUTS];
        for (int32_t i = 1; i < job->walk.operand_count; i++) {
            from[i - 1] = (const char *)in[i - 1] + done * job->sizes[i];
        }
        job->loop(wide, from, part, job->call);
        if (job->tiled[0]) {
            cpu_cast(job->stream ? narrow : out, dtype, wide, job->dtypes[0], part, true);
        }
        if (job->stream) {
            if (job->prefetched) {
                cpu_prefetch((const char *)from[job->prefetched - 1] + PREFETCH_AHEAD,
                             part * job->sizes[job->prefetched]);
            }
            cpu_stream(out + done * size, job->tiled[0] ? narrow : wide, part * size);
        }
    }
}

static void map_patch(const map_job *job, const cpu_patch *patch, input_tile *tiles)
{
    const cpu_walk *walk = &job->walk;
    const void *in[MOST_INPUTS] = {0};
    int64_t pitches[MOST_INPUTS] = {0};
    bool joined = walk->row_strides[0] == patch->columns;
    for (int32_t i = 1; i < walk->operand_count; i++) {
        if (job->tiled[i]) {
            load_tile(job, patch, i, &tiles[i - 1]);
        }
        const int64_t stride = job->tiled[i] ? patch->columns : walk->row_strides[i];
        in[i - 1] = job->tiled[i] ? tiles[i - 1].data : patch->data[i];
        pitches[i - 1] = stride * job->sizes[i];
        joined &= stride == patch->columns;
    }
    const int64_t count = joined ? patch->rows * patch->columns : patch->columns;
    const int64_t out_pitch = walk->row_strides[0] * walk->sizes[0];
    const bool direct = !job->tiled[0] && !job->stream;
    char *out = patch->data[0];
    for (int64_t left = joined ? 1 : patch->rows;; out += out_pitch) {
        if (direct) {
            job->loop(out, in, count, job->call);
        } else {
            run_through_tile(job, out, in, count);
        }
        if (--left == 0) {
            return;
        }
        for (int32_t i = 0; i < MOST_INPUTS; i++) {
            in[i] = in[i] ? (const char *)in[i] + pitches[i] : NULL;
        }
    }
}

static void map_patches(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const map_job *job = context;
    input_tile tiles[MOST_INPUTS];
    for (int32_t i = 0; i < MOST_INPUTS; i++) {
        tiles[i].source = NULL;
        tiles[i].rows = tiles[i].columns = 0;
    }
    cpu_patch patch;
    cpu_walk_seek(&job->walk, begin, &patch);
    for (int64_t i = begin; i < end; i++, cpu_walk_next(&job->walk, &patch)) {
        if (job->column) {
            map_column_patch(job->call, &job->walk, &patch, job->column);
        } else {
            map_patch(job, &patch, tiles);
        }
    }
    if (job->stream) {
        cpu_stream_end();
    }
}

/* The one input that is read straight from memory, or 0. Prefetching gains only for a light loop
 * over one such input; otherwise the hardware keeps up. */
static int32_t lone_stream(const map_job *job)
{
    int32_t found = 0;
    for (int32_t i = 1; i < job->walk.operand_count; i++) {
        if (!job->tiled[i] && (job->walk.rows == 1 || job->walk.row_strides[i] != 0)) {
            if (found) {
                return 0;
            }
            found = i;
        }
    }
    return found;
}

/* Every operand but a bool one is taken as `compute`, unless that is NONE. */
static CPU_NOINLINE tn_status run(const tn_call *call, cpu_loop loop, tn_dtype compute,
                                  int64_t grain)
{
    map_job job;
    job.call = call;
    job.loop = loop;
    cpu_walk *walk = &job.walk;
    cpu_walk_plan(walk, call);
    const bool short_rows = walk->rows > 1 && walk->columns < SHORT_ROW;
    int64_t elements = grain;
    int64_t bytes = 0;
    for (int32_t i = 0; i < walk->operand_count; i++) {
        const tn_dtype dtype = (i == 0 ? call->outputs[0] : call->inputs[i - 1])->dtype;
        job.dtypes[i] = compute == TN_DTYPE_NONE || dtype == TN_BOOL ? dtype : compute;
        job.sizes[i] = cpu_dtype_size(job.dtypes[i]);
        job.tiled[i] = job.dtypes[i] != dtype ||
                       (i > 0 && (walk->column_strides[i] != 1 ||
                                  (short_rows && walk->row_strides[i] != walk->columns)));
        if (job.tiled[i]) {
            elements = cpu_min(elements, TILE_BYTES / job.sizes[i]);
        }
        bytes += walk->column_strides[i] ? call->outputs[0]->count * walk->sizes[i] : 0;
    }
    job.stream = cpu_should_stream(bytes) && (!walk->transposed || walk->columns % 64 == 0);
    job.column = job.stream ? 0 : column_operand(call, walk);
    elements = job.column ? grain : elements;
    cpu_walk_cut(walk, elements, walk->transposed ? elements / 16 : elements, false);
    job.prefetched = job.stream && grain == GRAIN_LIGHT ? lone_stream(&job) : 0;
    cpu_share_out(call, walk->patch_count, walk->patch_rows * walk->patch_columns, grain,
                  map_patches, &job);
    return TN_OK;
}

/* Room for a small operand of any dtype. */
typedef struct small_tile {
    char data[CPU_SMALL_COUNT * 8];
} small_tile;

/* An output is dense, and never an immediate. */
CPU_INLINE void *output_data(const tn_operand *out)
{
    return (char *)out->buffer + (uint64_t)(out->offset * out->bits) / 8;
}

/* The elements of a small input as one dense run: where they lie, or else copied to `tile`. */
CPU_INLINE const void *dense_run(const tn_operand *x, small_tile *tile)
{
    if (x->immediate) {
        /* A tile is a whole number of vectors, so the last store has room. */
        const int64_t size = (uint32_t)x->bits / 8, bytes = x->count * size;
        const vf32 value = vf32_repeat(x->immediate, size);
        for (int64_t at = 0; at < bytes; at += VECTOR_BYTES) {
            vf32_store((float *)(tile->data + at), value);
        }
    } else if (cpu_is_dense(x)) {
        return tn_operand_data(x);
    } else {
        cpu_copy_operand(tile->data, x);
    }
    return tile->data;
}

/* A small call is one call of its loop, whatever its strides. */
static CPU_NOINLINE tn_status run_small(const tn_call *call, cpu_loop loop)
{
    small_tile tiles[MOST_INPUTS];
    const void *in[MOST_INPUTS];
    in[0] = dense_run(call->inputs[0], &tiles[0]);
    if (call->input_count > 1) {
        in[1] = dense_run(call->inputs[1], &tiles[1]);
    }
    if (call->input_count > 2) {
        in[2] = dense_run(call->inputs[2], &tiles[2]);
    }
    loop(output_data(call->outputs[0]), in, call->outputs[0]->count, call);
    return TN_OK;
}

/* The same for a loop that takes every operand but a bool one as `compute`. */
static CPU_NOINLINE tn_status run_small_as(const tn_call *call, cpu_loop loop, tn_dtype compute)
{
    const tn_operand *out = call->outputs[0];
    small_tile tile, wide[MOST_INPUTS];
    const void *in[MOST_INPUTS];
    for (int32_t i = 0; i < call->input_count; i++) {
        const tn_operand *x = call->inputs[i];
        cpu_cast(wide[i].data, compute, dense_run(x, &tile), x->dtype, out->count, true);
        in[i] = wide[i].data;
    }
    loop(out->dtype == TN_BOOL ? output_data(out) : tile.data, in, out->count, call);
    if (out->dtype != TN_BOOL) {
        cpu_cast(output_data(out), out->dtype, tile.data, compute, out->count, true);
    }
    return TN_OK;
}

tn_status cpu_map_as_is(const tn_call *call, cpu_loop loop)
{
    return call->outputs[0]->count <= CPU_SMALL_COUNT ? run_small(call, loop)
                                                      : run(call, loop, TN_DTYPE_NONE, GRAIN_LIGHT);
}

/* For a dtype without a loop of its own. An immediate beside it may already be wide. */
static CPU_NOINLINE tn_status run_widened(const tn_call *call)
{
    const cpu_loops *loops = call->data;
    const tn_dtype dtype = cpu_map_dtype(call->inputs[0]->dtype);
    return call->outputs[0]->count <= CPU_SMALL_COUNT
               ? run_small_as(call, loops->by_dtype[dtype], dtype)
               : run(call, loops->by_dtype[dtype], dtype, loops->grain);
}

tn_status cpu_map(const tn_call *call)
{
    const cpu_loops *loops = call->data;
    const tn_operand *a = call->inputs[0];
    const tn_operand *b = call->inputs[call->input_count - 1];
    const tn_operand *out = call->outputs[0];
    const cpu_loop loop = loops->by_dtype[a->dtype];
    if (!loop || a->dtype != b->dtype) {
        return run_widened(call);
    }
    /* Dense inputs that are too short to share out go straight to the loop. */
    if (out->count == 1 || (a->strides[0] == 1 && b->strides[0] == 1 && out->rank == 1 &&
                            out->count < 2 * loops->grain)) {
        const void *in[] = {tn_operand_data(a), tn_operand_data(b)};
        loop(output_data(out), in, out->count, call);
        return TN_OK;
    }
    return out->count <= CPU_SMALL_COUNT ? run_small(call, loop)
                                         : run(call, loop, a->dtype, loops->grain);
}
