/* For one vector of outputs and one tap, every channel is read in the same way. So that is worked
 * out once: mostly as one masked load, or two where the outputs span two rows. */
#include "patches.h"

#include "kernels/product/sums.h"
#include "kernels/product/tile.h"

typedef struct tap_plan {
    int64_t offsets[VF32_LANES]; /* in a plane, for each lane; -1 for padding */
    int loads;                   /* more than 2 if vector loads do not do */
    int64_t starts[2];           /* where lane 0 of each load is */
    int32_t masks[2][VF32_LANES];
} tap_plan;

/* The window corners of one vector of outputs. */
typedef struct corners {
    int64_t count, y[VF32_LANES], x[VF32_LANES];
} corners;

CPU_INLINE void plan_tap(tn_dtype sum, tap_plan *plan, const window *w, const corners *at,
                         int64_t down, int64_t right)
{
    const int64_t words = sum_size(sum) / 4;
    int loads = w->x.stride > 2 ? 3 : 0;
    memset(plan->masks, 0, sizeof plan->masks);
    plan->starts[0] = plan->starts[1] = 0;
    for (int64_t lane = 0; lane < sum_lanes(sum); lane++) {
        plan->offsets[lane] = -1;
        if (lane >= at->count || (uint64_t)(at->y[lane] + down) >= (uint64_t)w->y.in ||
            (uint64_t)(at->x[lane] + right) >= (uint64_t)w->x.in) {
            continue;
        }
        plan->offsets[lane] = (at->y[lane] + down) * w->x.in + at->x[lane] + right;
        if (loads <= 2) {
            const int64_t start = plan->offsets[lane] - lane * w->x.stride;
            loads += loads == 0 || plan->starts[loads - 1] != start;
            if (loads <= 2) {
                plan->starts[loads - 1] = start;
                plan->masks[loads - 1][lane * words] = -1;
                plan->masks[loads - 1][lane * words + words - 1] = -1;
            }
        }
    }
    plan->loads = loads;
}

CPU_INLINE void gather_lanes(tn_dtype sum, char *to, const char *plane, const tap_plan *plan)
{
    const int64_t size = sum_size(sum);
    vf32_store((float *)to, (vf32){0});
    for (int64_t lane = 0; lane < sum_lanes(sum); lane++) {
        if (plan->offsets[lane] >= 0) {
            memcpy(to + lane * size, plane + plan->offsets[lane] * size, (size_t)size);
        }
    }
}

/* Writes one tap of `count` channels, `to_step` bytes apart. */
CPU_INLINE void copy_tap(tn_dtype sum, int stride, const patches *p, const tap_plan *plan, char *to,
                         int64_t to_step, const char *plane, int64_t count)
{
    const int64_t size = sum_size(sum), plane_bytes = p->window->y.in * p->window->x.in * size;
    const int64_t first = plan->starts[0] * size, second = plan->starts[plan->loads == 2] * size;
    const vi32 first_mask = (vi32)sums_load(TN_U32, plan->masks[0]);
    const vi32 second_mask = (vi32)sums_load(TN_U32, plan->masks[1]);
    /* A load's masked lanes must still lie inside the tensor, which only its ends can break. */
    const int64_t before = -cpu_min(first, second);
    const int64_t after = cpu_max(first, second) + (int64_t)stride * VECTOR_BYTES;
    const int loads = plan->loads;
    for (; count > 0; count--, to += to_step, plane += plane_bytes) {
        if (loads > 2 || plane - p->lowest < before || p->past - plane < after) {
            gather_lanes(sum, to, plane, plan);
            continue;
        }
        vi32 lanes = (vi32)sums_load_every(sum, stride, plane + first) & first_mask;
        if (loads == 2) {
            lanes |= (vi32)sums_load_every(sum, stride, plane + second) & second_mask;
        }
        vf32_store((float *)to, (vf32)lanes);
    }
}

CPU_INLINE void pack(tn_dtype sum, patches p, char *to, int64_t k, int64_t depth, int64_t output,
                     int64_t columns)
{
    const window *w = p.window;
    const int64_t taps = w->y.taps * w->x.taps, lanes = sum_lanes(sum);
    const int64_t plane_bytes = w->y.in * w->x.in * sum_size(sum);
    const int64_t rounds = depth / taps, extra = depth % taps;
    int64_t y = output / w->x.out, x = output % w->x.out;
    for (int64_t vector = 0; vector < 2 * cpu_ceil_div(columns, 2 * lanes); vector++) {
        corners at = {.count = cpu_min(lanes, columns - vector * lanes)};
        for (int64_t lane = 0; lane < at.count; lane++) {
            at.y[lane] = window_source(&w->y, y, 0);
            at.x[lane] = window_source(&w->x, x, 0);
            x = x + 1 == w->x.out ? 0 : x + 1;
            y += x == 0;
        }
        char *row = to + vector / 2 * depth * PANEL_BYTES + vector % 2 * VECTOR_BYTES;
        const char *plane = p.image + k / taps * plane_bytes;
        int64_t tap_y = k % taps / w->x.taps, tap_x = k % w->x.taps;
        for (int64_t i = 0; i < cpu_min(taps, depth); i++, row += PANEL_BYTES) {
            tap_plan plan;
            plan_tap(sum, &plan, w, &at, tap_y * w->y.dilation, tap_x * w->x.dilation);
            if (w->x.stride == 1) {
                copy_tap(sum, 1, &p, &plan, row, taps * PANEL_BYTES, plane, rounds + (i < extra));
            } else {
                copy_tap(sum, 2, &p, &plan, row, taps * PANEL_BYTES, plane, rounds + (i < extra));
            }
            tap_x = tap_x + 1 == w->x.taps ? 0 : tap_x + 1;
            tap_y += tap_x == 0;
            if (tap_y == w->y.taps) {
                tap_y = 0;
                plane += plane_bytes;
            }
        }
    }
}

void patches_pack(const void *context, char *to, int64_t k, int64_t depth, int64_t column,
                  int64_t columns)
{
    const patches *p = context;
    if (p->sum == TN_F32) {
        pack(TN_F32, *p, to, k, depth, p->first_output + column, columns);
    } else {
        pack(TN_F64, *p, to, k, depth, p->first_output + column, columns);
    }
}
