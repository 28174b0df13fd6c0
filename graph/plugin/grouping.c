/* A unit is a group, or a node that is in none. It goes by the number of one of its nodes. */
#include "graph/plugin/grouping.h"
#include "graph/ir/usage.h"

#include <stdlib.h>
#include <string.h>

/* A node in the walk of grouping_schedule, where a unit goes by its last node. */
typedef struct visit {
    int32_t unit, next_member;
    int32_t first_member;
    enum { UNSEEN, OPEN, PLACED } state;
    int32_t caller, member, edge; /* of an open unit: who waits for it, and how far it has looked */
} visit;

static void link_members(const grouping *self, int32_t node_count, visit *visits, int32_t *last_of)
{
    memset(last_of, NO_NODE, (size_t)self->count * sizeof *last_of);
    for (int32_t node = node_count - 1; node >= 0; node--) {
        int32_t group = self->group_of[node];
        if (group != NO_GROUP && last_of[group] == NO_NODE) {
            last_of[group] = node;
        }
        int32_t unit = group == NO_GROUP ? node : last_of[group];
        visits[node].unit = unit;
        visits[node].next_member = unit == node ? NO_NODE : visits[unit].first_member;
        visits[unit].first_member = visits[unit].member = node;
    }
}

/* The next unit that this one depends on and that has no place yet, or NO_NODE. */
static int32_t next_need(const tn_subgraph *graph, visit *visits, int32_t unit)
{
    visit *at = &visits[unit];
    for (; at->member != NO_NODE; at->member = visits[at->member].next_member, at->edge = 0) {
        const tn_node *node = graph->nodes[at->member];
        while (at->edge < node->after_count) {
            int32_t need = visits[node->after[at->edge++]].unit;
            if (need != unit && visits[need].state != PLACED) {
                return need;
            }
        }
    }
    return NO_NODE;
}

/* The open units from `unit` back to its callers form a circle, and one of them is a group. */
static tn_status refuse_circle(const grouping *self, const tn_subgraph *graph, const visit *visits,
                               int32_t unit)
{
    while (self->group_of[unit] == NO_GROUP) {
        unit = visits[unit].caller;
    }
    int32_t first = visits[unit].first_member;
    return fail(TN_ERR_PLUGIN,
                "the plugin claimed a group that is not convex: a path leaves the group of nodes "
                "%d (%s) to %d (%s), and comes back to it",
                first, graph->nodes[first]->name, unit, graph->nodes[unit]->name);
}

static tn_status place_all(const grouping *self, const tn_subgraph *graph, visit *visits,
                           int32_t *order)
{
    for (int32_t root = 0; root < graph->node_count; root++) {
        if (visits[root].unit != root || visits[root].state != UNSEEN) {
            continue;
        }
        visits[root].caller = NO_NODE;
        for (int32_t unit = root; unit != NO_NODE;) {
            visits[unit].state = OPEN;
            int32_t need = next_need(graph, visits, unit);
            if (need == NO_NODE) {
                for (int32_t node = visits[unit].first_member; node != NO_NODE;
                     node = visits[node].next_member) {
                    *order++ = node;
                }
                visits[unit].state = PLACED;
                unit = visits[unit].caller;
            } else if (visits[need].state == OPEN) {
                return refuse_circle(self, graph, visits, unit);
            } else {
                visits[need].caller = unit;
                unit = need;
            }
        }
    }
    return TN_OK;
}

tn_status grouping_schedule(const grouping *self, const tn_subgraph *graph, int32_t *order)
{
    visit *visits = array_new((size_t)graph->node_count, sizeof *visits);
    if (!visits) {
        return failed();
    }
    link_members(self, graph->node_count, visits, order); /* which has room for every group */
    tn_status status = place_all(self, graph, visits, order);
    free(visits);
    return status;
}

/* A unit's wave is how often a path to it, at most, goes from a wanted node to another kind. No
 * path can leave the wanted nodes of one wave and come back to them. */
static void find_waves(const grouping *self, const tn_subgraph *graph, const bool *wanted,
                       const int32_t *order, int32_t *waves)
{
    for (int32_t start = 0, end = 0; start < graph->node_count; start = end) {
        int32_t group = self->group_of[order[start]];
        int32_t wave = 0;
        do {
            const tn_node *node = graph->nodes[order[end]];
            for (int32_t i = 0; i < node->after_count; i++) {
                int32_t need = node->after[i];
                int32_t least = waves[need] + (wanted[need] && !wanted[order[end]]);
                wave = least > wave ? least : wave;
            }
        } while (++end < graph->node_count && group != NO_GROUP &&
                 self->group_of[order[end]] == group);
        for (int32_t i = start; i < end; i++) {
            waves[order[i]] = wave;
        }
    }
}

tn_status grouping_add_largest(grouping *self, const tn_subgraph *graph, const bool *wanted)
{
    int32_t *order = array_new((size_t)graph->node_count, sizeof *order);
    int32_t *waves = order ? array_new((size_t)graph->node_count, sizeof *waves) : NULL;
    tn_status status = waves ? grouping_schedule(self, graph, order) : failed();
    if (status == TN_OK) {
        find_waves(self, graph, wanted, order, waves);
        int32_t first = self->count;
        for (int32_t node = 0; node < graph->node_count; node++) {
            if (wanted[node]) {
                int32_t group = self->group_of[node] = first + waves[node];
                self->count = group < self->count ? self->count : group + 1;
            }
        }
    }
    free(order);
    free(waves);
    return status;
}

/* A node in grouping_add_fused. Each unit's level is above those of the units that it depends on,
 * and merging keeps that true, so that there is never a circle. */
typedef struct growth {
    int32_t unit, next_member; /* a unit goes by its first node, and its members rise */
    int32_t level;
    int32_t ceiling; /* no unit that depends on it has a lower level */
} growth;

/* The group that a node would form with the units that it has been merged with so far. */
typedef struct candidate {
    int32_t nodes[TN_MAX_FUSED_NODES];
    int32_t count, level, ceiling;
} candidate;

static bool has_unit(const candidate *group, int32_t unit)
{
    for (int32_t i = 0; i < group->count; i++) {
        if (group->nodes[i] == unit) {
            return true;
        }
    }
    return false;
}

static void settle_level(candidate *group, const growth *units, const tn_node *node)
{
    group->level = 0;
    for (int32_t i = 0; i < node->after_count; i++) {
        int32_t unit = units[node->after[i]].unit;
        int32_t least = units[unit].level + !has_unit(group, unit);
        group->level = least > group->level ? least : group->level;
    }
}

/* False if the two together have too many nodes. */
static bool merge(candidate *both, const candidate *group, const growth *units, int32_t unit)
{
    both->count = 0;
    both->ceiling = units[unit].ceiling < group->ceiling ? units[unit].ceiling : group->ceiling;
    for (int32_t own = 0, other = unit; own < group->count;) { /* the newest node is its own */
        if (both->count == TN_MAX_FUSED_NODES) {
            return false;
        }
        bool takes_other = other != NO_NODE && other < group->nodes[own];
        both->nodes[both->count++] = takes_other ? other : group->nodes[own++];
        other = takes_other ? units[other].next_member : other;
    }
    return true;
}

/* A node that overwrites a value may come after very many readers. It tries only so many. */
enum { MOST_TRIES = 16 };

static void grow(candidate *group, const growth *units, const tn_subgraph *graph, int32_t newest,
                 const bool *wanted, const tn_claim_rule *rule)
{
    const tn_node *node = graph->nodes[newest];
    int32_t tries = node->after_count < MOST_TRIES ? node->after_count : MOST_TRIES;
    for (int32_t known = 0; known != group->count;) { /* one merge may allow another */
        known = group->count;
        for (int32_t i = 0; i < tries; i++) {
            int32_t unit = units[node->after[i]].unit;
            candidate both;
            if (!wanted[unit] || has_unit(group, unit) || !merge(&both, group, units, unit)) {
                continue;
            }
            settle_level(&both, units, node);
            if (both.level < both.ceiling &&
                rule->fuses(rule->context, graph, both.nodes, both.count)) {
                *group = both;
            }
        }
    }
}

static void form_unit(const candidate *group, growth *units, const tn_node *newest)
{
    int32_t unit = group->nodes[0];
    for (int32_t i = 0; i < group->count; i++) {
        units[group->nodes[i]].unit = unit;
        units[group->nodes[i]].next_member = i + 1 < group->count ? group->nodes[i + 1] : NO_NODE;
    }
    units[unit].level = group->level;
    units[unit].ceiling = group->ceiling;
    for (int32_t i = 0; i < newest->after_count; i++) {
        growth *need = &units[units[newest->after[i]].unit];
        if (need != &units[unit] && need->ceiling > group->level) {
            need->ceiling = group->level;
        }
    }
}

tn_status grouping_add_fused(grouping *self, const tn_subgraph *graph, const bool *wanted,
                             const tn_claim_rule *rule)
{
    growth *units = array_new((size_t)graph->node_count, sizeof *units);
    if (!units) {
        return failed();
    }
    for (int32_t node = 0; node < graph->node_count; node++) {
        candidate group = {.nodes = {node}, .count = 1, .ceiling = INT32_MAX};
        settle_level(&group, units, graph->nodes[node]);
        if (wanted[node]) {
            grow(&group, units, graph, node, wanted, rule);
        }
        form_unit(&group, units, graph->nodes[node]);
    }
    for (int32_t node = 0; node < graph->node_count; node++) {
        int32_t unit = units[node].unit;
        if (wanted[node]) {
            self->group_of[node] = unit == node ? self->count++ : self->group_of[unit];
        }
    }
    free(units);
    return TN_OK;
}
