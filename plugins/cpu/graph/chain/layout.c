#include "layout.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/copy/copy.h"
#include "kernels/scratch.h"

/* The rows of a block, if some port is denser along them: a cache line. */
enum { TURNED_ROWS = 16 };

static int32_t find_port(cpu_chain *chain, const tn_subgraph *group, const chain_space *space,
                         const tn_node *node, const tn_view *view)
{
    if (view->value == TN_NO_VALUE || view->value >= group->input_count + group->output_count) {
        return CHAIN_NONE;
    }
    const tn_operand *x = view->layout;
    chain_port port = {.value = view->value,
                       .dtype = x->dtype,
                       .size = cpu_dtype_size(x->dtype),
                       .offset = x->offset};
    chain_find_strides(space, node, view, port.strides);
    int32_t number = 0;
    for (const chain_port *known = chain->ports; number < chain->port_count; number++, known++) {
        if (known->value == port.value && known->offset == port.offset &&
            memcmp(known->strides, port.strides, sizeof port.strides) == 0) {
            return number;
        }
    }
    chain->ports[chain->port_count++] = port;
    return number;
}

/* An axis along which the port is denser than along the first, or 0. */
static int32_t denser_axis(const chain_grid *grid, const chain_port *port)
{
    int32_t best = 0;
    for (int32_t axis = 1; axis < grid->rank; axis++) {
        if (port->strides[axis] != 0 && llabs(port->strides[axis]) < llabs(port->strides[best])) {
            best = axis;
        }
    }
    return best;
}

static int32_t turned_axis(const cpu_chain *chain)
{
    int32_t axis = 0;
    /* A source comes in row-major order. */
    for (int32_t i = 0; i < chain->port_count && axis == 0 && !chain->source_size; i++) {
        axis = denser_axis(&chain->grid, &chain->ports[i]);
    }
    return axis;
}

static void swap(int64_t *values, int32_t a, int32_t b)
{
    const int64_t value = values[a];
    values[a] = values[b];
    values[b] = value;
}

/* A transposed port's densest axis becomes the second, so that a block can be a tile of both. */
static void arrange_axes(cpu_chain *chain, const chain_port *result)
{
    chain_grid *grid = &chain->grid;
    const int32_t turned = turned_axis(chain);
    if (turned > 1) {
        swap(grid->dims, 1, turned);
        for (int32_t i = 0; i < chain->port_count; i++) {
            swap(chain->ports[i].strides, 1, turned);
        }
    }
    int32_t placed = 0;
    for (int32_t axis = 0; result && axis < grid->rank; axis++) {
        if (result->strides[axis] == 0) {
            grid->reduced |= 1U << axis;
            grid->order[placed++] = axis;
        }
    }
    for (int32_t axis = 0; axis < grid->rank; axis++) {
        if (!(grid->reduced >> axis & 1)) {
            grid->order[placed++] = axis;
        }
    }
}

/* Decides by the bytes that a run reads and writes. */
static void plan_traffic(cpu_chain *chain)
{
    int64_t total = 0;
    for (int32_t i = 0; i < chain->port_count; i++) {
        int64_t bytes = chain->ports[i].size;
        for (int32_t axis = 0; axis < chain->grid.rank; axis++) {
            bytes *= chain->ports[i].strides[axis] ? chain->grid.dims[axis] : 1;
        }
        total += bytes;
    }
    chain->streams = !chain->source_size && cpu_should_stream(total);
}

void chain_find_ports(cpu_chain *chain, const tn_subgraph *group, const chain_space *space,
                      int32_t source, node_ports *of_nodes)
{
    chain->grid.rank = space->rank;
    for (int32_t axis = 0; axis < space->rank; axis++) {
        chain->grid.dims[axis] = chain_space_dim(space, axis);
    }
    const chain_port *result = NULL;
    for (int32_t n = 0; n < group->node_count; n++) {
        const tn_node *node = group->nodes[n];
        for (int32_t i = 0; n != source && i < node->input_count; i++) {
            of_nodes[n].inputs[i] = find_port(chain, group, space, node, node->inputs[i]);
        }
        const int32_t output = of_nodes[n].output =
            find_port(chain, group, space, node, node->outputs[0]);
        if (node == space->reduction) {
            chain->reduction.port = output;
            result = &chain->ports[output];
        } else if (output != CHAIN_NONE) {
            chain->ports[output].written = true;
        }
    }
    arrange_axes(chain, result);
    plan_traffic(chain);
}

/* How much of an axis goes into a block that has `inner` elements so far, and room for `most` times
 * as many. The parts are about equal, and whole strips if they can be. */
static int64_t tile_for(int64_t dim, int64_t inner, int64_t most)
{
    const int64_t multiple = cpu_max(ARITHMETIC_STRIP / (inner & -inner), 1);
    if (dim <= most || most < multiple) {
        return cpu_min(dim, most);
    }
    return cpu_round_up(cpu_ceil_div(dim, cpu_ceil_div(dim, most / multiple * multiple)), multiple);
}

static void cut_grid(chain_grid *grid, int64_t size, bool turned)
{
    const uint32_t changes = (grid->reduced ^ grid->reduced >> 1) << 1;
    bool grows = true;
    grid->span = 1;
    grid->block_size = grid->block_count = grid->blocks_per_result = 1;
    for (int32_t axis = 0; axis < grid->rank; axis++) {
        const bool narrow = turned && axis == 0 && size > TURNED_ROWS;
        const int64_t most =
            size / (narrow ? cpu_min(TURNED_ROWS, grid->dims[1]) : grid->block_size);
        grows &= __builtin_popcount(changes & ((2U << axis) - 1)) < 2; /* lanes and steps */
        const int64_t tile = grows ? tile_for(grid->dims[axis], grid->block_size, most) : 1;
        const int64_t blocks = cpu_ceil_div(grid->dims[axis], tile);
        grows &= blocks == 1 || narrow;
        grid->tiles[axis] = tile;
        grid->span = tile > 1 ? axis + 1 : grid->span;
        grid->block_size *= tile;
        grid->block_count *= blocks;
        grid->blocks_per_result *= grid->reduced >> axis & 1 ? blocks : 1;
    }
}

void chain_cut(cpu_chain *chain, int64_t size)
{
    const chain_grid *grid = &chain->grid;
    cut_grid(&chain->grid, size, turned_axis(chain) != 0);
    for (chain_port *port = chain->ports; port < chain->ports + chain->port_count; port++) {
        port->dense = port->uniform = true;
        int64_t inner = 1;
        for (int32_t axis = 0; axis < grid->span; inner *= grid->dims[axis++]) {
            const bool full = axis == 0 || grid->tiles[axis - 1] == grid->dims[axis - 1];
            port->dense &= full && port->strides[axis] == inner;
            port->uniform &= port->strides[axis] == 0;
        }
    }
}
