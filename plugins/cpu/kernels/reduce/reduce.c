#include "reduce.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/copy/copy.h"
#include "lanes.h"

enum {
    MOST_LANES = 1024,
    SLOT_BYTES = 8,
    TILE_BYTES = 16 << 10,
    FEW = 8,          /* lanes that are not worth a vector, and the steps that a tile must hold */
    GRAIN = 16 << 10, /* elements */
    ENOUGH_ITEMS = 64 /* with fewer strips than this, long lanes are cut into pieces */
};

typedef struct reduction {
    const tn_call *call;
    const cpu_reducer *reducer;
    cpu_lanes x;
    tn_dtype input, value;
    bool along, tiled;
    int64_t width, strips;       /* a strip is `width` lanes */
    int64_t pieces, piece_steps; /* of each strip */
    char *partials;              /* a state for each piece, if a strip has several */
} reduction;

static reduce_state state_at(const reduction *job, char *memory, int64_t number)
{
    char *values = memory + number * 2 * job->width * SLOT_BYTES;
    return (reduce_state){values, values + job->width * SLOT_BYTES, job->call};
}

static CPU_NOINLINE void fold_tiled(const reduction *job, const reduce_state *state,
                                    const cpu_region *region)
{
    alignas(64) char tile[TILE_BYTES];
    const int64_t room = TILE_BYTES / cpu_dtype_size(job->input);
    const int64_t share = job->along ? cpu_min(region->lanes, FEW) : region->lanes;
    const int64_t steps = cpu_min(region->steps, room / share);
    const int64_t lanes = room / steps;
    for (int64_t l = 0; l < region->lanes; l += lanes) {
        const reduce_state some = {(char *)state->values + l * cpu_dtype_size(job->value),
                                   (char *)state->extras + l * SLOT_BYTES, job->call};
        for (int64_t s = 0; s < region->steps; s += steps) {
            const cpu_region part = {region->group, region->lane + l,
                                     cpu_min(lanes, region->lanes - l), region->step + s,
                                     cpu_min(steps, region->steps - s)};
            cpu_region_to_tile(tile, job->input, &job->x, &part, job->along);
            const reduce_block block = {
                tile, job->along ? part.steps : part.lanes, part.lanes, part.step, part.steps, s};
            (job->along ? job->reducer->along : job->reducer->across)(&some, &block);
        }
    }
}

CPU_INLINE void fold(const reduction *job, const reduce_state *state, const cpu_region *region)
{
    const int64_t size = cpu_dtype_size(job->value);
    if (region->lanes == 1) {
        *(uint64_t *)state->values = job->reducer->identity;
        *(uint64_t *)state->extras = 0;
    } else {
        cpu_fill(state->values, &job->reducer->identity, region->lanes, size);
        memset(state->extras, 0, (size_t)region->lanes * SLOT_BYTES);
    }
    if (job->tiled) {
        fold_tiled(job, state, region);
        return;
    }
    const reduce_block block = {
        .data = cpu_region_data(&job->x, region),
        .pitch = job->along ? job->x.lane_stride : job->x.step_stride,
        .lanes = region->lanes,
        .first = region->step,
        .steps = region->steps,
    };
    (job->along ? job->reducer->along : job->reducer->across)(state, &block);
}

CPU_INLINE void finish(const reduction *job, const reduce_state *state, const cpu_region *region)
{
    const tn_operand *out = job->call->outputs[0];
    char *to = tn_operand_data(out);
    to += (region->group * job->x.count + region->lane) * (out->bits / 8);
    if (reduce_gives_index(job->call->op)) {
        memcpy(to, state->extras, (size_t)region->lanes * SLOT_BYTES);
        return;
    }
    if (job->reducer->finish) {
        job->reducer->finish(state, region->lanes, job->x.length);
    }
    cpu_cast(to, out->dtype, state->values, job->value, region->lanes, true);
}

static cpu_region piece_of(const reduction *job, int64_t strip, int64_t piece)
{
    cpu_region region = cpu_strip(&job->x, job->width, strip);
    region.step = piece * job->piece_steps;
    region.steps = cpu_min(job->piece_steps, job->x.length - region.step);
    return region;
}

/* Items follow memory: a lane's pieces are neighbours along it, and strips are across it. */
static int64_t item_of(const reduction *job, int64_t strip, int64_t piece)
{
    return job->along ? strip * job->pieces + piece : piece * job->strips + strip;
}

static void fold_items(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const reduction *job = context;
    alignas(64) char memory[2 * MOST_LANES * SLOT_BYTES];
    const reduce_state state = state_at(job, memory, 0);
    for (int64_t item = begin; item < end; item++) {
        const cpu_region region = job->along
                                      ? piece_of(job, item / job->pieces, item % job->pieces)
                                      : piece_of(job, item % job->strips, item / job->strips);
        fold(job, &state, &region);
        if (job->partials) {
            memcpy(state_at(job, job->partials, item).values, memory,
                   (size_t)job->width * 2 * SLOT_BYTES);
        } else {
            finish(job, &state, &region);
        }
    }
}

static void merge_strips(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const reduction *job = context;
    for (int64_t strip = begin; strip < end; strip++) {
        const reduce_state state = state_at(job, job->partials, item_of(job, strip, 0));
        cpu_region region = {0};
        for (int64_t piece = 1; piece < job->pieces; piece++) {
            region = piece_of(job, strip, piece);
            const reduce_state later = state_at(job, job->partials, item_of(job, strip, piece));
            const reduce_block block = {NULL,         0,          region.lanes, region.step,
                                        region.steps, region.step};
            job->reducer->merge(&state, &later, &block);
        }
        finish(job, &state, &region);
    }
}

static bool steps_are_denser(const cpu_lanes *x)
{
    return llabs(x->step_stride) < llabs(x->lane_stride);
}

/* Sets all that does not depend on how the work is cut. */
CPU_INLINE void begin_reduction(reduction *job, const tn_call *call)
{
    const cpu_lanes *x = &job->x;
    job->call = call;
    job->reducer = call->data;
    job->x = cpu_lanes_of(call->inputs[0]);
    job->input = job->reducer->input ? job->reducer->input : x->dtype;
    job->value = job->reducer->value ? job->reducer->value : job->input;
    job->along = x->count < FEW || (steps_are_denser(x) && x->length >= (int64_t)2 * FEW);
    job->tiled = job->input != x->dtype || (job->along ? x->step_stride : x->lane_stride) != 1;
}

static void cut(reduction *job)
{
    const cpu_lanes *x = &job->x;
    if (job->along) {
        job->width = cpu_max(GRAIN / x->length, steps_are_denser(x) ? 1 : FEW);
    } else {
        job->width = job->tiled ? TILE_BYTES / FEW / cpu_dtype_size(job->input) : MOST_LANES;
    }
    job->width = cpu_min(job->width, cpu_min(x->count, MOST_LANES));
    job->strips = cpu_strip_count(x, job->width);
    job->pieces = 1;
    job->piece_steps = x->length;
    /* A piece is long enough to outweigh its merge. */
    const int64_t least_steps = cpu_max(GRAIN / job->width, 64);
    if (job->strips < ENOUGH_ITEMS && x->length >= 2 * least_steps) {
        const int64_t pieces =
            cpu_min(x->length / least_steps, cpu_ceil_div(ENOUGH_ITEMS, job->strips));
        job->piece_steps = cpu_ceil_div(x->length, pieces * 16) * 16;
        job->pieces = cpu_ceil_div(x->length, job->piece_steps);
    }
}

static CPU_NOINLINE tn_status reduce_in_pieces(const tn_call *call)
{
    reduction job = {.partials = NULL};
    begin_reduction(&job, call);
    cut(&job);
    const int64_t items = job.strips * job.pieces;
    if (job.pieces > 1) {
        void *partials = NULL;
        tn_status status =
            cpu_host->scratch(call, (size_t)(items * job.width) * 2 * SLOT_BYTES, &partials);
        if (status != TN_OK) {
            return status;
        }
        job.partials = partials;
    }
    cpu_share_out(call, items, job.width * job.piece_steps, GRAIN, fold_items, &job);
    if (job.pieces > 1) {
        cpu_share_out(call, job.strips, job.width * job.pieces, GRAIN, merge_strips, &job);
    }
    return TN_OK;
}

tn_status cpu_reduce(const tn_call *call)
{
    if (call->inputs[0]->count > CPU_SMALL_COUNT) {
        return reduce_in_pieces(call);
    }
    /* Each group of a small input is one strip in one piece. */
    reduction job;
    begin_reduction(&job, call);
    uint64_t values[CPU_SMALL_COUNT], extras[CPU_SMALL_COUNT];
    const reduce_state state = {values, extras, call};
    for (int64_t group = 0; group < job.x.outer; group++) {
        const cpu_region region = {group, 0, job.x.count, 0, job.x.length};
        fold(&job, &state, &region);
        finish(&job, &state, &region);
    }
    return TN_OK;
}
