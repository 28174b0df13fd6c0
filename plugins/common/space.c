#include "space.h"

#include <string.h>

/* From an element's number to its place in a value. Two views that agree on every element have
 * equal mappings, because no axis has size 1 and none could be merged with its neighbour. */
typedef struct mapping {
    int32_t rank;
    int64_t starts[TN_MAX_RANK], strides[TN_MAX_RANK];
} mapping;

/* Nodes that may become a chain. */
typedef struct members {
    const tn_subgraph *graph;
    const int32_t *nodes;
    int32_t count, source;
    bool scattered; /* one of them writes a view that is not whole */
} members;

static bool reduces(const tn_node *node)
{
    switch (node->op) {
    case TN_OP_SUM:
    case TN_OP_PROD:
    case TN_OP_MEAN:
    case TN_OP_MAX:
    case TN_OP_MIN:
    case TN_OP_ANY:
    case TN_OP_ALL:
    case TN_OP_VAR:
        return true;
    default:
        break;
    }
    return false;
}

/* The shape whose elements a node goes through. */
static const tn_operand *shape_of(const tn_node *node)
{
    return (reduces(node) ? node->inputs[0] : node->outputs[0])->layout;
}

static void add_axis(mapping *map, int64_t start, int64_t stride)
{
    const int32_t last = map->rank - 1;
    if (last < 0 || stride != map->strides[last] * (start / map->starts[last])) {
        map->starts[map->rank] = start;
        map->strides[map->rank++] = stride;
    }
}

static void find_mapping(mapping *map, const tn_node *node, const tn_view *view)
{
    const tn_operand *shape = shape_of(node), *x = view->layout;
    const bool result = reduces(node) && view == node->outputs[0];
    int64_t start = 1, kept = 1;
    map->rank = 0;
    for (int32_t axis = shape->rank - 1, own = x->rank - 1; axis >= 0; axis--, own--) {
        int64_t stride = 0;
        if (!result) {
            stride = own >= 0 && x->dims[own] > 1 ? x->strides[own] : 0;
        } else if (!(node->reduced_axes >> axis & 1)) {
            stride = kept;
            kept *= shape->dims[axis];
        }
        if (shape->dims[axis] > 1) {
            add_axis(map, start, stride);
            start *= shape->dims[axis];
        }
    }
}

static bool same_elements(const tn_node *node, const tn_view *view, const tn_node *writer)
{
    mapping read, written;
    find_mapping(&read, node, view);
    find_mapping(&written, writer, writer->outputs[0]);
    const size_t bytes = (size_t)read.rank * sizeof(int64_t);
    return view->layout->offset == writer->outputs[0]->layout->offset &&
           read.rank == written.rank && memcmp(read.starts, written.starts, bytes) == 0 &&
           memcmp(read.strides, written.strides, bytes) == 0;
}

/* Makes an axis start at `start`, which must fall on a whole number of steps of those around it. */
static bool split(chain_space *space, int64_t start)
{
    int32_t axis = 0;
    while (space->starts[axis] < start) {
        axis++;
    }
    if (space->starts[axis] == start) {
        return true;
    }
    if (space->rank == TN_MAX_RANK || space->starts[axis] % start != 0 ||
        start % space->starts[axis - 1] != 0) {
        return false;
    }
    space->rank++;
    memmove(&space->starts[axis + 1], &space->starts[axis],
            (size_t)(space->rank - axis) * sizeof(int64_t));
    space->starts[axis] = start;
    return true;
}

static bool split_for(chain_space *space, const mapping *map)
{
    int32_t axis = 1;
    while (axis < map->rank && split(space, map->starts[axis])) {
        axis++;
    }
    return axis >= map->rank;
}

/* The first of the nodes that writes this value, or NULL. */
static const tn_node *writer_of(const members *chain, const tn_view *view)
{
    if (!view || view->value == TN_NO_VALUE) {
        return NULL;
    }
    const tn_value *value = chain->graph->values[view->value];
    if (value->producer < (value->in_place ? 0 : chain->nodes[0])) {
        return NULL;
    }
    for (int32_t i = 0; i < chain->count; i++) {
        const tn_node *node = chain->graph->nodes[chain->nodes[i]];
        if (node->outputs[0]->value == view->value) {
            return node;
        }
    }
    return NULL;
}

/* A thread sees only its own elements of what the chain writes, and none of a reduction's result.
 * So every view of a written value must have one mapping. */
static bool admit_view(chain_space *space, const members *chain, const tn_node *node,
                       const tn_view *view)
{
    if (view->value == TN_NO_VALUE) {
        return true;
    }
    const bool plain = view->whole && view->layout->count == space->count;
    if (plain && !chain->scattered) {
        return true;
    }
    const tn_node *writer = writer_of(chain, view);
    if (writer && (writer == space->reduction || !same_elements(node, view, writer))) {
        return false;
    }
    mapping map;
    find_mapping(&map, node, view);
    return split_for(space, &map);
}

static bool admit_result(chain_space *space, const members *chain, const tn_node *node)
{
    const tn_view *result = node->outputs[0];
    mapping map;
    find_mapping(&map, node, result);
    space->reduced_plane = map.rank > 2 ? map.starts[2] : space->count;
    if (result->layout->count == space->count) {
        return false;
    }
    for (int32_t i = 0; i < chain->count; i++) {
        const tn_node *other = chain->graph->nodes[chain->nodes[i]];
        if (other != node && other->outputs[0]->value == result->value) {
            return false;
        }
    }
    return split_for(space, &map);
}

static bool admit_node(chain_space *space, const members *chain, int32_t number)
{
    const tn_node *node = chain->graph->nodes[number];
    for (int32_t i = 0; i < node->input_count; i++) {
        if (number == chain->source ? writer_of(chain, node->inputs[i]) != NULL
                                    : !admit_view(space, chain, node, node->inputs[i])) {
            return false;
        }
    }
    return node == space->reduction ? admit_result(space, chain, node)
                                    : admit_view(space, chain, node, node->outputs[0]);
}

bool chain_find_space(chain_space *space, const tn_subgraph *graph, const int32_t *nodes,
                      int32_t count, int32_t source)
{
    members chain = {graph, nodes, count, source, false};
    const int64_t elements = shape_of(graph->nodes[nodes[count - 1]])->count;
    *space = (chain_space){.count = elements, .rank = 1, .starts = {1, elements}};
    for (int32_t i = 0; i < count; i++) {
        const tn_node *node = graph->nodes[nodes[i]];
        if (shape_of(node)->count != elements) {
            return false;
        }
        if (reduces(node)) {
            if (space->reduction || source != CHAIN_NO_SOURCE) {
                return false;
            }
            space->reduction = node;
        }
        chain.scattered |= !node->outputs[0]->whole;
    }
    /* If the nodes have just grown, it is the newest that does not fit. */
    int32_t left = count;
    while (left > 0 && admit_node(space, &chain, nodes[left - 1])) {
        left--;
    }
    return left == 0;
}

void chain_find_strides(const chain_space *space, const tn_node *node, const tn_view *view,
                        int64_t *strides)
{
    mapping map;
    find_mapping(&map, node, view);
    for (int32_t axis = 0, own = 0; axis < space->rank; axis++) {
        own += own + 1 < map.rank && map.starts[own + 1] == space->starts[axis];
        strides[axis] = map.rank ? map.strides[own] * (space->starts[axis] / map.starts[own]) : 1;
    }
}
