#include "graph/compile/partition.h"
#include "graph/compile/routes.h"
#include "graph/compile/subgraph.h"
#include "graph/passes/passes.h"
#include "graph/passes/rewrite.h"
#include "graph/plugin/claims.h"
#include "graph/record/copies.h"

#include <stdlib.h>
#include <string.h>

typedef struct partitioner {
    tn_graph *graph;
    bool offers;
    const grouping *claimed; /* NULL before the offer */
} partitioner;

static bool lacks_route(const partitioner *self, const graph_node *node, int32_t place)
{
    if (self->claimed ? self->claimed->group_of[place] != NO_GROUP
                      : self->offers && node_is_offered(self->graph, node)) {
        return false;
    }
    bool was_refused = self->offers && node_is_offered(self->graph, node);
    return !node_has_own_route(self->graph->device, node, !was_refused);
}

static tn_status expand(void *context, const node_list *old, int32_t place)
{
    const partitioner *self = context;
    if (!lacks_route(self, old->items[place], place)) {
        return TN_DECLINED;
    }
    tn_status status = node_expand(self->graph, old->items[place]);
    return status == TN_DECLINED && self->offers
               ? node_expand_broadcasts(self->graph, old->items[place])
               : status;
}

static tn_status rewrite_and_tidy(partitioner *self, rewrite_fn rewrite, bool *changed)
{
    TRY(graph_rewrite(self->graph, rewrite, self, changed));
    return *changed ? pass_tidy(self->graph) : TN_OK;
}

static tn_status copy_partial_inputs(void *context, const node_list *old, int32_t place)
{
    tn_graph *graph = ((partitioner *)context)->graph;
    graph_node *node = old->items[place];
    bool copied = false;
    if (node->op == TN_OP_ASSIGN || !node_is_offered(graph, node)) {
        return TN_DECLINED;
    }
    for (tn_view *view = node->views; view < node_outputs(node); view++) {
        if (view->value != TN_NO_VALUE && !view->whole) {
            TRY(record_copy(graph, view, VALUE_TEMPORARY, view));
            copied = true;
        }
    }
    return copied ? LIST_PUSH(graph->nodes, node) : TN_DECLINED;
}

/* Does all that needs no answer from the plugin. */
static tn_status prepare_offer(partitioner *self)
{
    bool changed = true;
    self->claimed = NULL;
    while (changed) {
        TRY(rewrite_and_tidy(self, expand, &changed));
    }
    bool takes_views = self->graph->device->hardware->graphs.table.flags & TN_GRAPH_STRIDED;
    return self->offers && !takes_views ? rewrite_and_tidy(self, copy_partial_inputs, &changed)
                                        : TN_OK;
}

static tn_status start_groups(const tn_graph *graph, grouping *groups)
{
    size_t count = (size_t)graph->nodes.count;
    free(groups->group_of);
    *groups = (grouping){.group_of = array_new(count, sizeof *groups->group_of)};
    TRY(groups->group_of ? TN_OK : failed());
    memset(groups->group_of, NO_GROUP, count * sizeof *groups->group_of);
    return TN_OK;
}

/* A copy between two nodes of the host stays there too. */
static bool copies_for_host(const partitioner *self, const tn_node *node, int32_t place,
                            const bool *on_host, const bool *feeds_device)
{
    return node->op == TN_OP_ASSIGN && !self->graph->nodes.items[place]->in_place &&
           self->claimed->group_of[place] == NO_GROUP && node->after_count == 1 &&
           on_host[node->after[0]] && !feeds_device[place];
}

static void find_host_nodes(const partitioner *self, const tn_subgraph *offer, bool *on_host,
                            bool *feeds_device)
{
    for (int32_t place = 0; place < offer->node_count; place++) {
        const tn_node *node = offer->nodes[place];
        on_host[place] = lacks_route(self, self->graph->nodes.items[place], place);
        for (int32_t i = 0; i < node->after_count && !on_host[place]; i++) {
            feeds_device[node->after[i]] = true;
        }
    }
    for (int32_t place = 0; place < offer->node_count; place++) {
        on_host[place] |= copies_for_host(self, offer->nodes[place], place, on_host, feeds_device);
    }
}

static tn_status add_host_groups(const partitioner *self, const tn_subgraph *offer,
                                 grouping *groups)
{
    size_t count = (size_t)offer->node_count;
    bool *flags = array_new(2 * count, sizeof *flags);
    if (!flags) {
        return failed();
    }
    find_host_nodes(self, offer, flags, flags + count);
    tn_status status =
        memchr(flags, true, count) ? grouping_add_largest(groups, offer, flags) : TN_OK;
    free(flags);
    return status;
}

static tn_status reorder(tn_graph *graph, const tn_subgraph *offer, grouping *groups)
{
    size_t count = (size_t)graph->nodes.count;
    int32_t *order = array_new(count, sizeof *order);
    graph_node **nodes = order ? (graph_node **)array_new(count, sizeof(graph_node *)) : NULL;
    tn_status status = nodes ? grouping_schedule(groups, offer, order) : failed();
    if (status != TN_OK) {
        free(order);
        free((void *)nodes);
        return status;
    }
    for (size_t i = 0; i < count; i++) {
        nodes[i] = graph->nodes.items[order[i]];
        order[i] = groups->group_of[order[i]];
    }
    free((void *)graph->nodes.items);
    graph->nodes = (node_list){nodes, (int32_t)count, (int32_t)count};
    free(groups->group_of);
    groups->group_of = order;
    return TN_OK;
}

/* If it expands a node that the plugin left, `*again` says that the claims no longer count. */
static tn_status offer_once(partitioner *self, partition *out, bool *again)
{
    tn_graph *graph = self->graph;
    TRY(prepare_offer(self));
    TRY(start_groups(graph, &out->groups));
    self->claimed = &out->groups;
    subgraph offer;
    tn_status status = subgraph_make_offer(graph, &offer);
    if (status == TN_OK && self->offers && graph->nodes.count > 0) {
        status = claims_collect(graph->device, &offer.shown, &out->groups);
        status = status == TN_OK ? rewrite_and_tidy(self, expand, again) : status;
    }
    out->first_host_group = out->groups.count;
    if (status == TN_OK && !*again) {
        status = add_host_groups(self, &offer.shown, &out->groups);
        status = status == TN_OK ? reorder(graph, &offer.shown, &out->groups) : status;
    }
    subgraph_free(&offer);
    return status;
}

/* It ends, because no composition needs its own op, even through others. */
tn_status graph_partition(tn_graph *graph, bool offers, partition *out)
{
    partitioner self = {graph, offers && graph->device->hardware->graphs.table.compile, NULL};
    *out = (partition){0};
    for (bool again = true; again;) {
        again = false;
        TRY(offer_once(&self, out, &again));
    }
    return TN_OK;
}
