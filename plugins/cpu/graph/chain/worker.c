#include "worker.h"

#include <string.h>

#include "kernels/cast/convert.h"
#include "kernels/copy/copy.h"

static void measure(const chain_grid *grid, chain_block *block)
{
    block->count = 1;
    for (int32_t axis = 0; axis < grid->span; axis++) {
        block->extents[axis] = cpu_min(grid->tiles[axis], grid->dims[axis] - block->place[axis]);
        block->count *= block->extents[axis];
    }
}

void chain_seek(const chain_grid *grid, int64_t number, chain_block *block)
{
    memset(block->place, 0, sizeof block->place);
    for (const int32_t *axis = grid->order; number > 0; axis++) {
        const int64_t blocks = cpu_ceil_div(grid->dims[*axis], grid->tiles[*axis]);
        block->place[*axis] = number % blocks * grid->tiles[*axis];
        number /= blocks;
    }
    measure(grid, block);
}

void chain_next(const chain_grid *grid, chain_block *block)
{
    for (const int32_t *axis = grid->order; axis < grid->order + grid->rank; axis++) {
        block->place[*axis] += grid->tiles[*axis];
        if (block->place[*axis] < grid->dims[*axis]) {
            break;
        }
        block->place[*axis] = 0;
    }
    measure(grid, block);
}

CPU_INLINE void prepare(chain_worker *worker, const cpu_chain *chain, const tn_call *call)
{
    worker->chain = chain;
    worker->call = call;
    void **slot = &worker->slots[chain->port_count + 1];
    for (int32_t i = 0; i < chain->immediate_count; i++) {
        *slot++ = &chain->immediates[i];
    }
    for (int32_t i = 0; i < chain->register_count; i++) {
        *slot++ = worker->registers + i * chain->register_bytes;
    }
    for (int32_t i = 0; i < chain->kept_count; i++) {
        worker->kept[i] = (kept_contents){0};
    }
}

void chain_begin(chain_worker *worker, const cpu_chain *chain, const tn_call *call, int64_t number)
{
    prepare(worker, chain, call);
    chain_seek(&chain->grid, number, &worker->block);
}

/* With a `rank` of 0, this is where the first block lies. */
CPU_INLINE char *locate(const chain_port *port, const tn_call *call, const chain_block *block,
                        int32_t rank)
{
    const tn_operand *x = port->value < call->input_count
                              ? call->inputs[port->value]
                              : call->outputs[port->value - call->input_count];
    int64_t offset = x->offset + port->offset;
    for (int32_t axis = 0; axis < rank; axis++) {
        offset += block->place[axis] * port->strides[axis];
    }
    return (char *)x->buffer + offset * port->size;
}

static void scatter_matrix(char *to, const chain_port *port, const char *from, int64_t rows,
                           int64_t columns)
{
    const int64_t size = port->size;
    if (port->strides[0] == 1 || columns == 1) {
        cpu_copy_matrix(to, port->strides[1], from, columns, 1, rows, columns, size);
    } else if (port->strides[1] == 1) {
        cpu_copy_matrix(to, port->strides[0], from, 1, columns, columns, rows, size);
    } else {
        for (int64_t r = 0; r < rows; r++) {
            cpu_copy_strided(to + r * port->strides[1] * size, port->strides[0],
                             from + r * columns * size, 1, columns, size);
        }
    }
}

/* Copies a block between a port's memory and a dense one, a matrix at a time. */
static void move_block(const chain_grid *grid, const chain_port *port, const chain_block *block,
                       char *memory, char *dense, bool to_port)
{
    const int64_t columns = block->extents[0], rows = grid->span > 1 ? block->extents[1] : 1;
    int64_t place[TN_MAX_RANK] = {0};
    for (int64_t done = 0; done < block->count; done += rows * columns) {
        if (to_port) {
            scatter_matrix(memory, port, dense + done * port->size, rows, columns);
        } else {
            cpu_copy_matrix(dense + done * port->size, columns, memory, port->strides[1],
                            port->strides[0], rows, columns, port->size);
        }
        for (int32_t axis = 2; axis < grid->span; axis++) {
            if (++place[axis] < block->extents[axis]) {
                memory += port->strides[axis] * port->size;
                break;
            }
            memory -= (place[axis] - 1) * port->strides[axis] * port->size;
            place[axis] = 0;
        }
    }
}

void chain_write(const cpu_chain *chain, const tn_call *call, int32_t port,
                 const chain_block *block, const void *from)
{
    char *to = locate(&chain->ports[port], call, block, chain->grid.rank);
    move_block(&chain->grid, &chain->ports[port], block, to, (char *)from, true);
}

/* Whether the step's register already holds this. If not, it is about to. */
static bool is_kept(chain_worker *worker, const chain_step *step, kept_contents contents)
{
    if (step->kept == CHAIN_NONE) {
        return false;
    }
    kept_contents *kept = &worker->kept[step->kept];
    const bool same = kept->key == contents.key && kept->count >= contents.count &&
                      kept->columns == contents.columns;
    if (!same) {
        *kept = contents;
    }
    return same;
}

static CPU_NOINLINE void spread(chain_worker *worker, const chain_step *step)
{
    const int64_t size = cpu_dtype_size(step->dtype);
    kept_contents contents = {.count = worker->block.count};
    memcpy(&contents.key, worker->slots[step->in[0]], (size_t)size);
    if (!is_kept(worker, step, contents)) {
        cpu_fill(worker->slots[step->out], &contents.key, contents.count, size);
    }
}

static CPU_NOINLINE void gather(chain_worker *worker, const chain_step *step)
{
    const chain_block *block = &worker->block;
    char *from = worker->slots[step->in[0]];
    if (!is_kept(worker, step, (kept_contents){(uintptr_t)from, block->count, block->extents[0]})) {
        move_block(&worker->chain->grid, &worker->chain->ports[step->in[0]], block, from,
                   worker->slots[step->out], false);
    }
}

static CPU_NOINLINE void scatter(chain_worker *worker, const chain_step *step)
{
    const chain_port *port = &worker->chain->ports[step->out];
    char *to = worker->slots[step->out], *from = worker->slots[step->in[0]];
    if (step->kind == STEP_STREAM) {
        cpu_stream(to, from, worker->block.count * port->size);
    } else if (port->dense) {
        memcpy(to, from, (size_t)(worker->block.count * port->size));
    } else {
        move_block(&worker->chain->grid, port, &worker->block, to, from, true);
    }
}

CPU_INLINE void run_step(chain_worker *worker, const chain_step *step)
{
    void *const *slots = worker->slots;
    const int64_t count = step->uniform ? 1 : worker->block.count;
    switch (step->kind) {
    case STEP_ARITHMETIC:
        (step->dtype == TN_F32 ? chain_arithmetic_f32 : chain_arithmetic_f64)(step->run, slots,
                                                                              count);
        break;
    case STEP_LOOP: {
        const void *in[] = {slots[step->in[0]], slots[step->in[1]], slots[step->in[2]]};
        step->loop(slots[step->out], in, count, step->call);
        break;
    }
    case STEP_CONVERT:
        cpu_cast(slots[step->out], step->dtype, slots[step->in[0]], step->from, count,
                 step->saturate);
        break;
    case STEP_SPREAD:
        spread(worker, step);
        break;
    case STEP_GATHER:
        gather(worker, step);
        break;
    default:
        scatter(worker, step);
    }
}

CPU_INLINE void run_block(chain_worker *worker, const cpu_chain *chain, const tn_call *call,
                          int32_t rank)
{
    const chain_port *ports = chain->ports;
    for (int32_t i = 0, count = chain->port_count; i < count; i++) {
        worker->slots[i] = locate(&ports[i], call, &worker->block, rank);
    }
    const chain_step *step = chain->steps;
    for (const chain_step *end = step + chain->step_count; step < end; step++) {
        run_step(worker, step);
    }
}

void chain_run_block(chain_worker *worker)
{
    run_block(worker, worker->chain, worker->call, worker->chain->grid.rank);
}

void chain_run_alone(const cpu_chain *chain, const tn_call *call)
{
    chain_worker worker;
    prepare(&worker, chain, call);
    worker.block.count = chain->grid.block_size;
    memcpy(worker.block.extents, chain->grid.dims, sizeof worker.block.extents);
    run_block(&worker, chain, call, 0);
}

/* The largest block that starts at element `first` and has at most `most` elements. */
static void fit_block(const chain_grid *grid, int64_t first, int64_t most, chain_block *block)
{
    bool grows = true;
    block->count = 1;
    for (int32_t axis = 0; axis < grid->rank; axis++) {
        const int64_t dim = grid->dims[axis];
        const int64_t place = block->place[axis] = first < dim ? first : first % dim;
        const int64_t room = axis == 0 ? most : grows ? most / block->count : 1;
        block->extents[axis] = cpu_min(cpu_min(grid->tiles[axis], dim - place), room);
        block->count *= block->extents[axis];
        grows &= block->extents[axis] == dim;
        first = first < dim ? 0 : first / dim;
    }
}

void cpu_chain_apply(const cpu_chain *chain, const tn_call *call, const cpu_chain_tile *tile)
{
    chain_worker worker;
    prepare(&worker, chain, call);
    worker.block = (chain_block){0};
    const bool joined = tile->pitch == tile->columns && tile->step == tile->columns;
    const int64_t length = joined ? tile->rows * tile->columns : tile->columns;
    for (int64_t row = 0; row < (joined ? 1 : tile->rows); row++) {
        for (int64_t done = 0; done < length; done += worker.block.count) {
            fit_block(&chain->grid, tile->first + row * tile->step + done, length - done,
                      &worker.block);
            worker.slots[chain->port_count] =
                (char *)tile->data + (row * tile->pitch + done) * chain->source_size;
            chain_run_block(&worker);
        }
    }
}
