/* resize. Each row of the input is resized along its width once, and a row of the result is a
 * weighted sum of a few such rows. See real.h. */
#ifndef CPU_REAL_RESIZE_H
#define CPU_REAL_RESIZE_H

#include "kernels/scratch.h"
#include "kernels/simd/shuffle.h"
#include "real_pick.h"

/* The taps of one axis. */
typedef struct tap_table {
    int64_t from, to, taps;
    int64_t pitch; /* `to`, rounded up to whole vectors */
    /* Both [taps, pitch]. The indices do not fall along either axis. */
    int32_t *indices;
    real *weights; /* NULL where each result is a copy of its one tap */
    bool is_same;  /* the axis stays as it is */
    bool is_local; /* all the taps of a vector of results lie within a vector of the input */
} tap_table;

typedef struct axis_filter {
    const tn_attrs *attrs;
    double length; /* what the input's size becomes at the scale */
    double shift, width, reach;
} axis_filter;

static double tap_weight(const axis_filter *filter, double distance)
{
    const double d = fabs(distance) / filter->width, a = filter->attrs->alpha;
    if (filter->attrs->interpolation == TN_INTERPOLATION_LINEAR) {
        return d < 1 ? 1 - d : 0;
    }
    return d < 1   ? (d - 1) * (((a + 2) * d - 1) * d - 1)
           : d < 2 ? a * (((d - 5) * d + 8) * d - 4)
                   : 0;
}

static double bounded(double value, double low, double high)
{
    return value < low ? low : value > high ? high : value;
}

static double source_place(const axis_filter *filter, double from, double result)
{
    switch (filter->attrs->coordinates) {
    case TN_COORDINATES_HALF_PIXEL:
        return (result + 0.5) * from / filter->length - 0.5 + filter->shift;
    case TN_COORDINATES_CORNERS:
        return (filter->length > 1 ? result * (from - 1) / (filter->length - 1) : 0) +
               filter->shift;
    default:
        return result * from / filter->length + filter->shift;
    }
}

static void fill_taps(const tap_table *table, const axis_filter *filter, int64_t column,
                      double place)
{
    const double last = (double)(table->from - 1), first = floor(place - filter->reach) + 1;
    double sum = 0;
    for (int64_t tap = 0; tap < table->taps; tap++) {
        const double index = first + (double)tap, inside = bounded(index, 0, last);
        const bool counts = inside == index || !filter->attrs->exclude_outside;
        const double weight = counts ? tap_weight(filter, index - place) : 0;
        table->indices[tap * table->pitch + column] = (int32_t)inside;
        table->weights[tap * table->pitch + column] = (real)weight;
        sum += weight;
    }
    if (sum == 0) { /* no tap counts, so the edge stands for them */
        table->weights[column + (place > 0) * (table->taps - 1) * table->pitch] = 1;
    }
    for (int64_t tap = 0; tap < table->taps && sum != 0 && sum != 1; tap++) {
        real *weight = &table->weights[tap * table->pitch + column];
        *weight = (real)(*weight / sum);
    }
}

static void fill_table(tap_table *table, const axis_filter *filter)
{
    const double from = (double)table->from;
    const double half = filter->attrs->coordinates == TN_COORDINATES_ASYMMETRIC ? 0 : 0.5;
    for (int64_t i = 0; i < table->pitch; i++) {
        const double place = bounded(source_place(filter, from, (double)cpu_min(i, table->to - 1)),
                                     -filter->reach, from + filter->reach);
        if (table->weights) {
            fill_taps(table, filter, i, place);
        } else {
            table->indices[i] = (int32_t)bounded(place + half, 0, from - 1);
        }
    }
    const int32_t *lasts = table->indices + (table->taps - 1) * table->pitch + REAL_LANES - 1;
    table->is_local = REAL_BITS == 32 && VECTOR_BYTES > 16;
    for (int64_t i = 0; i < table->pitch; i += REAL_LANES) {
        table->is_local &= lasts[i] - table->indices[i] < REAL_LANES;
    }
}

/* `side` is 0 for the height and 1 for the width. */
static tn_status tap_table_make(const tn_call *call, int side, tap_table *table)
{
    const tn_attrs *attrs = call->attrs;
    const int64_t from = call->inputs[0]->dims[1 + side], to = call->outputs[0]->dims[1 + side];
    const bool weighs = attrs->interpolation != TN_INTERPOLATION_NEAREST;
    axis_filter filter = {.attrs = attrs, .shift = attrs->shifts[side], .width = 1};
    filter.length = attrs->scales[side] > 0 ? (double)from * attrs->scales[side] : (double)to;
    if (attrs->antialias && weighs && filter.length < (double)from) {
        filter.width = (double)from / filter.length;
    }
    filter.reach = attrs->interpolation == TN_INTERPOLATION_CUBIC ? 2 * filter.width : filter.width;
    *table = (tap_table){from, to, 1, cpu_round_up(to, REAL_LANES),
                         .is_same = from == to && filter.length == (double)to && filter.shift == 0};
    if (table->is_same) {
        return TN_OK;
    }
    if (from > INT32_MAX) {
        return TN_DECLINED;
    }
    table->taps = weighs ? (int64_t)ceil(2 * filter.reach) : 1;
    const size_t count = (size_t)(table->taps * table->pitch);
    real *room = NULL;
    const tn_status status =
        cpu_scratch(call, count * (sizeof(int32_t) + weighs * sizeof(real)), (void **)&room);
    if (status == TN_OK) {
        table->weights = weighs ? room : NULL;
        table->indices = (int32_t *)(room + weighs * count);
        fill_table(table, &filter);
    }
    return status;
}

/* `taps` is the table's, or 0 if it has no weights. */
CPU_INLINE void resize_row_with(const tap_table *width, int64_t taps, bool is_local, const real *x,
                                real *out)
{
    const tap_table table = *width;
    for (int64_t i = 0; i < table.to; i += REAL_LANES) {
        const int32_t first = table.indices[i];
        vreal near = {0}, sum = {0};
        if (is_local) {
            near = vreal_load_some(x + first, cpu_min(REAL_LANES, table.from - first), 0);
        }
        for (int64_t tap = 0, at = i; tap < cpu_max(taps, 1); tap++, at += table.pitch) {
            const int32_t *indices = table.indices + at;
            const vreal value =
                is_local ? (vreal)permute_words((vi32)near,
                                                (vi32)vf32_load((const float *)indices) - first)
                         : vreal_pick(x, indices);
            sum = taps ? vreal_fma(value, vreal_load(table.weights + at), sum) : value;
        }
        vreal_store_some(out + i, cpu_min(REAL_LANES, table.to - i), sum);
    }
}

static void resize_row(const tap_table *width, const real *x, real *out)
{
    if (width->is_same) {
        memcpy(out, x, (size_t)width->to * sizeof *out);
    } else if (!width->is_local) {
        resize_row_with(width, width->weights ? width->taps : 0, false, x, out);
    } else if (!width->weights) {
        resize_row_with(width, 0, true, x, out);
    } else if (width->taps == 2) {
        resize_row_with(width, 2, true, x, out);
    } else {
        resize_row_with(width, width->taps, true, x, out);
    }
}

typedef struct resize_job {
    const real *x;
    real *out;
    tap_table height, width;
    char *scratch;
    int64_t worker_bytes;
} resize_job;

/* One worker's rows that have the result's width. Row N of a plane has slot N modulo the taps. */
typedef struct row_cache {
    real *rows;
    const real **sources; /* what each slot was made from */
    const real **taps;    /* for the row of the result at hand */
} row_cache;

static const real *resized_row(const resize_job *job, const row_cache *cache, const real *plane,
                               int32_t index)
{
    const real *source = plane + index * job->width.from;
    if (job->width.is_same) {
        return source;
    }
    const int64_t slot = (uint32_t)index % (uint32_t)job->height.taps;
    real *row = cache->rows + slot * job->width.pitch;
    if (cache->sources[slot] != source) {
        cache->sources[slot] = source;
        resize_row(&job->width, source, row);
    }
    return row;
}

CPU_INLINE void blend_rows(const real *const *rows, const real *weights, int64_t pitch,
                           int64_t taps, real *restrict out, int64_t length)
{
    for (int64_t i = 0; i < length; i += REAL_LANES) {
        const int64_t count = cpu_min(REAL_LANES, length - i);
        vreal sum = {0};
        for (int64_t tap = 0; tap < taps; tap++) {
            sum = vreal_fma(vreal_load_some(rows[tap] + i, count, 0),
                            vreal_splat(weights[tap * pitch]), sum);
        }
        vreal_store_some(out + i, count, sum);
    }
}

static void resize_rows(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const resize_job *job = context;
    const tap_table *height = &job->height, *width = &job->width;
    const real **pointers = (const real **)(job->scratch + worker * job->worker_bytes);
    const row_cache cache = {(real *)(pointers + cpu_round_up(2 * height->taps, 8)), pointers,
                             pointers + height->taps};
    memset((void *)cache.sources, 0, (size_t)height->taps * sizeof *cache.sources);
    const real *plane = job->x + begin / height->to * height->from * width->from;
    for (int64_t row = begin, y = begin % height->to; row < end; row++, y++) {
        real *out = job->out + row * width->to;
        if (y == height->to) {
            y = 0;
            plane += height->from * width->from;
        }
        if (!height->weights) {
            resize_row(width, plane + (height->is_same ? y : height->indices[y]) * width->from,
                       out);
            continue;
        }
        for (int64_t tap = 0; tap < height->taps; tap++) {
            cache.taps[tap] =
                resized_row(job, &cache, plane, height->indices[tap * height->pitch + y]);
        }
        if (height->taps == 2) {
            blend_rows(cache.taps, height->weights + y, height->pitch, 2, out, width->to);
        } else {
            blend_rows(cache.taps, height->weights + y, height->pitch, height->taps, out,
                       width->to);
        }
    }
}

static tn_status resize(const tn_call *call)
{
    resize_job job = {.x = tn_operand_data(call->inputs[0]),
                      .out = tn_operand_data(call->outputs[0])};
    tn_status status = tap_table_make(call, 0, &job.height);
    status = status == TN_OK ? tap_table_make(call, 1, &job.width) : status;
    if (status != TN_OK) {
        return status;
    }
    const int64_t cached = job.height.weights && !job.width.is_same ? job.height.taps : 0;
    job.worker_bytes = cpu_round_up(2 * job.height.taps, 8) * (int64_t)sizeof(real *) +
                       cpu_round_up(cached * job.width.pitch * (int64_t)sizeof(real), 64);
    return parallel_for_with_scratch(call, call->outputs[0]->count / job.width.to,
                                     4 * cached + cpu_ceil_div(8192, job.width.to), resize_rows,
                                     &job, job.worker_bytes, &job.scratch);
}

#endif
