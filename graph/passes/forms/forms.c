#include "base/types/dtype.h"
#include "graph/passes/forms/match.h"
#include "graph/passes/passes.h"
#include "graph/passes/rewrite.h"

#include <stdlib.h>

/* One round's result may be part of the next one's form. The longest such run is a layer norm with
 * its weight and bias, or a batch norm of four ops after a convolution and its bias. */
enum { MOST_ROUNDS = 6 };

static tn_status (*const rules[])(const matcher *m) = {
    form_activation,          form_norm,           form_attention,
    form_constant_statistics, form_weight_or_bias, form_scaled_weight};

static tn_status try_rules(void *context, const node_list *old, int32_t place)
{
    matcher *m = context;
    const graph_node *node = m->root = old->items[place];
    m->nodes = old;
    if (node->in_place) {
        m->changed[node_outputs(node)->value] = place + 1;
    }
    tn_status status = TN_DECLINED;
    bool can_end_a_form = !node->is_irregular && dtype_in(node->dtype, TN_DTYPES_FLOAT);
    for (size_t i = 0; i < COUNT_OF(rules) && can_end_a_form && status == TN_DECLINED; i++) {
        status = rules[i](m);
    }
    return status;
}

static tn_status run_round(tn_graph *graph, bool *changed)
{
    value_usage *usage = graph_usage(graph);
    matcher m = {.graph = graph, .usage = usage};
    m.changed = usage ? array_new((size_t)graph->values.count, sizeof *m.changed) : NULL;
    tn_status status = m.changed ? graph_rewrite(graph, try_rules, &m, changed) : failed();
    free(usage);
    free(m.changed);
    return status;
}

tn_status pass_replace_forms(tn_graph *graph)
{
    bool changed = true;
    TRY(tn_device_sync(graph->device)); /* so that reading a constant hides no earlier failure */
    for (int round = 0; round < MOST_ROUNDS && changed; round++) {
        TRY(run_round(graph, &changed));
        TRY(changed ? pass_tidy(graph) : TN_OK);
    }
    return TN_OK;
}
