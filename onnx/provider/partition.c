/* Stage 0 is the nodes of ONNX Runtime that need nothing from Tenon, and then one partition. Stage
 * 1 is those that need only stage 0, and then the next partition, and so on. No edge leads back in
 * that order, so there is no cycle. */
#include "provider/partition.h"

static bool is_taken(const partition_plan *plan, size_t node)
{
    return node != OUTSIDE && plan->nodes[node].taken;
}

static void set_earliest_stages(partition_plan *plan)
{
    for (size_t i = 0; i < plan->node_count; i++) {
        plan->nodes[i].stage = 0;
        plan->nodes[i].latest = OUTSIDE;
    }
    for (const plan_edge *edge = plan->edges; edge < plan->edges + plan->edge_count; edge++) {
        if (edge->from != OUTSIDE && edge->to != OUTSIDE) {
            const plan_node *from = &plan->nodes[edge->from];
            plan_node *to = &plan->nodes[edge->to];
            size_t stage = from->stage + (from->taken && !to->taken);
            to->stage = stage > to->stage ? stage : to->stage;
        }
    }
}

/* Moves each node that follows its readers to the stage of the first of them, or gives it up if
 * ONNX Runtime has one of them. Returns whether it gave any up. */
static bool follow_readers(partition_plan *plan)
{
    bool changed = false;
    for (size_t i = plan->edge_count; i-- > 0;) {
        const plan_edge *edge = &plan->edges[i];
        if (!is_taken(plan, edge->from) || edge->to == OUTSIDE) {
            continue;
        }
        plan_node *from = &plan->nodes[edge->from];
        const plan_node *to = &plan->nodes[edge->to];
        if (from->follows_readers && !to->taken) {
            from->taken = false;
            changed = true;
        } else if (from->follows_readers && to->stage < from->latest) {
            from->stage = from->latest = to->stage;
        }
    }
    return changed;
}

/* Gives up both ends of each edge that would cross a border but cannot. Returns whether there was
 * one. */
static bool mend_borders(partition_plan *plan)
{
    bool changed = false;
    for (const plan_edge *edge = plan->edges; edge < plan->edges + plan->edge_count; edge++) {
        bool from = is_taken(plan, edge->from), to = is_taken(plan, edge->to);
        bool inside = from && to && plan->nodes[edge->from].stage == plan->nodes[edge->to].stage;
        if (!edge->cannot_cross || inside) {
            continue;
        }
        if (from) {
            plan->nodes[edge->from].taken = false;
        }
        if (to) {
            plan->nodes[edge->to].taken = false;
        }
        changed |= from || to;
    }
    return changed;
}

void plan_partitions(partition_plan *plan)
{
    do {
        set_earliest_stages(plan);
    } while (follow_readers(plan) || mend_borders(plan));
}
