#include "graph/plugin/claims.h"
#include "base/sized.h"
#include "base/thread.h"
#include "runtime/device/health.h"

#include <stdlib.h>

/* The offer that a plugin's function `claim` is looking at, and what it has claimed so far. */
typedef struct open_offer {
    tn_subgraph offer;
    grouping *groups;
    bool has_rule;
    tn_status defect; /* of a claim that was refused, even if the plugin went on */
} open_offer;

/* The plugin may hand back any pointer, so nothing is read through that. */
static open_offer *offer_of(const tn_subgraph *offer)
{
    open_offer *self = this_thread()->open_offer;
    if (!self) {
        return fail_null(TN_ERR_PLUGIN, "the plugin made a claim outside its function `claim`, or "
                                        "on another thread");
    }
    if (offer != &self->offer && self->defect == TN_OK) {
        self->defect = fail(TN_ERR_PLUGIN, "the plugin made a claim with another pointer than the "
                                           "offer that its function `claim` was given");
    }
    return self;
}

static tn_status add_group(open_offer *self, const int32_t *nodes, int32_t count)
{
    if (self->has_rule) {
        return fail(TN_ERR_PLUGIN, "the plugin called claim after claim_by_rule");
    }
    if (!nodes || count < 1) {
        return fail(TN_ERR_PLUGIN, "the plugin claimed a group without nodes");
    }
    for (const int32_t *node = nodes; node < nodes + count; node++) {
        if (*node < 0 || *node >= self->offer.node_count) {
            return fail(TN_ERR_PLUGIN, "the plugin claimed node %d, and the graph has %d nodes",
                        *node, self->offer.node_count);
        }
        bool offered = self->offer.nodes[*node]->offered;
        if (!offered || self->groups->group_of[*node] != NO_GROUP) {
            return fail(TN_ERR_PLUGIN, "the plugin claimed node %d (%s)%s", *node,
                        self->offer.nodes[*node]->name,
                        offered ? " twice" : ", which is not offered");
        }
        self->groups->group_of[*node] = self->groups->count;
    }
    self->groups->count++;
    return TN_OK;
}

static tn_status follow_rule(open_offer *self, const tn_claim_rule *given)
{
    if (!given || self->has_rule || self->groups->count > 0) {
        return fail(TN_ERR_PLUGIN, "the plugin called claim_by_rule %s",
                    given ? "after another claim" : "without a rule");
    }
    if (!TN_HAS_FIELD(given, tn_claim_rule, context)) {
        return fail(TN_ERR_PLUGIN, "expected a rule with its size set to sizeof(tn_claim_rule)");
    }
    tn_claim_rule rule;
    sized_read(&rule, sizeof rule, given);
    self->has_rule = true;
    const tn_subgraph *offer = &self->offer;
    bool *wanted = calloc((size_t)offer->node_count + 1, sizeof *wanted);
    if (!wanted) {
        return fail(TN_ERR_OUT_OF_MEMORY, "no host memory is left to make groups");
    }
    for (int32_t i = 0; i < offer->node_count; i++) {
        wanted[i] = offer->nodes[i]->offered && (!rule.takes || rule.takes(rule.context, offer, i));
    }
    tn_status status = rule.fuses ? grouping_add_fused(self->groups, offer, wanted, &rule)
                                  : grouping_add_largest(self->groups, offer, wanted);
    free(wanted);
    return status;
}

/* After one defect the rest are ignored, so that its message is the one that stays. */
static tn_status claim(const tn_subgraph *offer, const int32_t *nodes, int32_t count)
{
    open_offer *self = offer_of(offer);
    if (self && self->defect == TN_OK) {
        self->defect = add_group(self, nodes, count);
    }
    return self ? self->defect : TN_ERR_PLUGIN;
}

static tn_status claim_by_rule(const tn_subgraph *offer, const tn_claim_rule *rule)
{
    open_offer *self = offer_of(offer);
    if (self && self->defect == TN_OK) {
        self->defect = follow_rule(self, rule);
    }
    return self ? self->defect : TN_ERR_PLUGIN;
}

const tn_graph_services graph_services = {
    .size = sizeof graph_services, .claim = claim, .claim_by_rule = claim_by_rule};

/* From now on the plugin may read the constants, and the work that makes them may be queued. */
static tn_status wait_for_constants(tn_device *device, const tn_subgraph *offer)
{
    for (int32_t i = 0; i < offer->value_count; i++) {
        if (offer->values[i]->role == TN_VALUE_CONSTANT) {
            return tn_device_sync(device);
        }
    }
    return TN_OK;
}

tn_status claims_collect(tn_device *device, const tn_subgraph *offer, grouping *groups)
{
    const tn_graph_backend *plugin = &device->hardware->graphs.table;
    open_offer open = {.offer = *offer, .groups = groups};
    TRY(wait_for_constants(device, offer));
    if (!plugin->claim) {
        return follow_rule(&open, &(tn_claim_rule){.size = sizeof(tn_claim_rule)});
    }
    uint32_t serial = error_serial();
    thread_state *thread = this_thread();
    open_offer *outer = thread->open_offer;
    thread->open_offer = &open;
    tn_status status = plugin->claim(&device->stream->context, &open.offer);
    thread->open_offer = outer;
    status = open.defect != TN_OK ? open.defect : status;
    return status == TN_OK || status == TN_DECLINED ? TN_OK
                                                    : device_failure(device, status, serial);
}
