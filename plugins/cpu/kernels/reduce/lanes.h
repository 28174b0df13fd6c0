/* The input of an op that works along one axis, seen as `outer` groups of `count` lanes, each of
 * `length` steps. The lanes of [O, N, I] are I if it is above 1, else O, so there are many wherever
 * that is possible. */
#ifndef CPU_LANES_H
#define CPU_LANES_H

#include "kernels/cast/convert.h"

typedef struct cpu_lanes {
    const char *data;
    tn_dtype dtype;
    bool inner; /* the lanes are I, and so lie side by side in an output of the same shape */
    int64_t size;
    int64_t outer, count, length;
    int64_t outer_stride, lane_stride, step_stride;
} cpu_lanes;

/* Some steps of some lanes of one group. */
typedef struct cpu_region {
    int64_t group, lane, lanes, step, steps;
} cpu_region;

/* The operand is [O, N, I] or [O, N]. */
static inline cpu_lanes cpu_lanes_of(const tn_operand *x)
{
    const bool inner = x->rank == 3 && x->dims[2] > 1;
    return (cpu_lanes){
        .data = tn_operand_data(x),
        .dtype = x->dtype,
        .inner = inner,
        .size = x->bits / 8,
        .outer = inner ? x->dims[0] : 1,
        .count = x->dims[inner ? 2 : 0],
        .length = x->dims[1],
        .outer_stride = x->strides[0],
        .lane_stride = x->strides[inner ? 2 : 0],
        .step_stride = x->strides[1],
    };
}

/* The lanes are cut into strips of `width`. This is strip `number` of all the groups', whole. */
static inline cpu_region cpu_strip(const cpu_lanes *x, int64_t width, int64_t number)
{
    const int64_t strips = cpu_ceil_div(x->count, width);
    const int64_t lane = number % strips * width;
    return (cpu_region){number / strips, lane, cpu_min(width, x->count - lane), 0, x->length};
}

static inline int64_t cpu_strip_count(const cpu_lanes *x, int64_t width)
{
    return x->outer * cpu_ceil_div(x->count, width);
}

static inline const char *cpu_region_data(const cpu_lanes *x, const cpu_region *region)
{
    return x->data + (region->group * x->outer_stride + region->lane * x->lane_stride +
                      region->step * x->step_stride) *
                         x->size;
}

/* Where a region starts in a dense output of the input's shape, in elements. */
static inline int64_t cpu_region_offset(const cpu_lanes *x, const cpu_region *region)
{
    return x->inner ? (region->group * x->length + region->step) * x->count + region->lane
                    : region->lane * x->length + region->step;
}

/* Copies a region into a dense tile, with a row for each lane or else for each step. */
static inline void cpu_region_to_tile(void *tile, tn_dtype dtype, const cpu_lanes *x,
                                      const cpu_region *region, bool row_per_lane)
{
    const void *data = cpu_region_data(x, region);
    const cpu_strided along = {data,          x->dtype,       region->lanes,
                               region->steps, x->lane_stride, x->step_stride};
    const cpu_strided across = {data,          x->dtype,       region->steps,
                                region->lanes, x->step_stride, x->lane_stride};
    cpu_densify(tile, dtype, row_per_lane ? &along : &across);
}

#endif
