#include "reduction.h"

#include <string.h>

#include "kernels/cast/convert.h"
#include "kernels/copy/copy.h"
#include "worker.h"

enum {
    SLOT_BYTES = 8,
    FEW = 8,           /* lanes or steps that are not worth a vector */
    ENOUGH_ITEMS = 64, /* with fewer strips than this, long lanes are cut into pieces */
    FEWEST_STEPS = 32  /* in a piece, so that it outweighs its merge */
};

/* A strip is the lanes of one block, with all of their steps. An item is one piece of a strip. */
typedef struct job {
    const cpu_chain *chain;
    const tn_call *call;
    int64_t width, strips; /* a strip has at most `width` lanes */
    int64_t pieces, piece_blocks;
    char *partials; /* for each item if a strip has several: its steps, and then its state */
} job;

static reduce_state state_at(const job *self, char *memory)
{
    return (reduce_state){memory, memory + self->width * SLOT_BYTES, self->chain->reduction.call};
}

static int64_t *partial_at(const job *self, int64_t item)
{
    return (int64_t *)self->partials + item * (1 + 2 * self->width);
}

/* Leaves of a block its lanes, which is its part of the result. */
static void drop_steps(const chain_grid *grid, chain_block *block)
{
    block->count = 1;
    for (int32_t axis = 0; axis < grid->span; axis++) {
        block->extents[axis] = grid->reduced >> axis & 1 ? 1 : block->extents[axis];
        block->count *= block->extents[axis];
    }
}

/* Short rows are turned, so that the reducer has long ones. */
static CPU_NOINLINE void fold_turned(const chain_reduction *reduction, const reduce_state *state,
                                     reduce_block block, bool along)
{
    alignas(64) char tile[CHAIN_REDUCED_BLOCK * SLOT_BYTES];
    const int64_t rows = block.pitch;
    block.pitch = along ? block.lanes : block.steps;
    cpu_copy_matrix(tile, block.pitch, block.data, 1, rows, rows, block.pitch,
                    cpu_dtype_size(reduction->input));
    block.data = tile;
    (along ? reduction->reducer->across : reduction->reducer->along)(state, &block);
}

/* Returns the block's steps. */
static int64_t fold(const chain_worker *worker, const reduce_state *state, int64_t lanes,
                    int64_t before)
{
    const chain_reduction *reduction = &worker->chain->reduction;
    const int64_t count = worker->block.count, steps = lanes == 1 ? count : count / lanes;
    const bool along = worker->chain->grid.reduced & 1;
    const reduce_block block = {
        worker->slots[reduction->slot], along ? steps : lanes, lanes, before, steps, before};
    if (block.pitch < FEW && block.pitch * 2 * FEW <= count) {
        fold_turned(reduction, state, block, along);
    } else {
        (along ? reduction->reducer->along : reduction->reducer->across)(state, &block);
    }
    return steps;
}

/* The results pass through the extras, which are no longer needed. */
static void finish(const job *self, const reduce_state *state, const chain_block *result,
                   int64_t steps)
{
    const chain_reduction *reduction = &self->chain->reduction;
    if (reduction->reducer->finish) {
        reduction->reducer->finish(state, result->count, steps);
    }
    cpu_cast(state->extras, self->chain->ports[reduction->port].dtype, state->values,
             reduction->value, result->count, true);
    chain_write(self->chain, self->call, reduction->port, result, state->extras);
}

static int64_t first_block(const job *self, int64_t item)
{
    return item / self->pieces * self->chain->grid.blocks_per_result +
           item % self->pieces * self->piece_blocks;
}

static void fold_items(void *context, int64_t begin, int64_t end, int32_t number CPU_UNUSED)
{
    const job *self = context;
    const cpu_chain *chain = self->chain;
    alignas(64) char memory[2 * CHAIN_REDUCED_BLOCK * SLOT_BYTES];
    const reduce_state state = state_at(self, memory);
    chain_worker worker;
    int64_t block = first_block(self, begin);
    chain_begin(&worker, chain, self->call, block);
    for (int64_t item = begin; item < end; item++) {
        chain_block result = worker.block;
        drop_steps(&chain->grid, &result);
        cpu_fill(state.values, &chain->reduction.reducer->identity, result.count,
                 cpu_dtype_size(chain->reduction.value));
        memset(state.extras, 0, (size_t)result.count * SLOT_BYTES);
        int64_t steps = 0;
        for (const int64_t last = first_block(self, item + 1); block < last; block++) {
            chain_run_block(&worker);
            steps += fold(&worker, &state, result.count, steps);
            chain_next(&chain->grid, &worker.block);
        }
        if (self->partials) {
            *partial_at(self, item) = steps;
            memcpy(partial_at(self, item) + 1, memory, (size_t)self->width * 2 * SLOT_BYTES);
        } else {
            finish(self, &state, &result, steps);
        }
    }
    if (chain->streams) {
        cpu_stream_end();
    }
}

static void merge_strips(void *context, int64_t begin, int64_t end, int32_t number CPU_UNUSED)
{
    const job *self = context;
    const chain_grid *grid = &self->chain->grid;
    for (int64_t strip = begin; strip < end; strip++) {
        chain_block result;
        chain_seek(grid, strip * grid->blocks_per_result, &result);
        drop_steps(grid, &result);
        int64_t *first = partial_at(self, strip * self->pieces);
        const reduce_state state = state_at(self, (char *)(first + 1));
        int64_t steps = *first;
        for (int64_t piece = 1; piece < self->pieces; piece++) {
            int64_t *partial = partial_at(self, strip * self->pieces + piece);
            const reduce_state later = state_at(self, (char *)(partial + 1));
            const reduce_block block = {NULL, 0, result.count, steps, *partial, steps};
            self->chain->reduction.reducer->merge(&state, &later, &block);
            steps += *partial;
        }
        finish(self, &state, &result, steps);
    }
}

static void cut(job *self)
{
    const chain_grid *grid = &self->chain->grid;
    chain_block result;
    chain_seek(grid, 0, &result);
    drop_steps(grid, &result);
    self->width = result.count;
    self->strips = grid->block_count / grid->blocks_per_result;
    const int64_t least = cpu_max(GRAIN_LIGHT, FEWEST_STEPS * self->width) / grid->block_size;
    const int64_t pieces =
        cpu_min(grid->blocks_per_result / least, cpu_ceil_div(ENOUGH_ITEMS, self->strips));
    self->piece_blocks = cpu_ceil_div(grid->blocks_per_result, cpu_max(pieces, 1));
    self->pieces = cpu_ceil_div(grid->blocks_per_result, self->piece_blocks);
}

tn_status chain_reduce(const cpu_chain *chain, const tn_call *call)
{
    job self = {.chain = chain, .call = call};
    cut(&self);
    const int64_t items = self.strips * self.pieces;
    if (self.pieces > 1) {
        const size_t bytes = (size_t)(items * (1 + 2 * self.width)) * SLOT_BYTES;
        const tn_status status = cpu_host->scratch(call, bytes, (void **)&self.partials);
        if (status != TN_OK) {
            return status;
        }
    }
    cpu_share_out(call, items, self.piece_blocks * chain->grid.block_size, chain->grain, fold_items,
                  &self);
    if (self.pieces > 1) {
        cpu_share_out(call, self.strips, self.width * self.pieces, GRAIN_LIGHT, merge_strips,
                      &self);
    }
    return TN_OK;
}
