#include "compile/compile.h"
#include "compile/arena.h"
#include "compile/values.h"
#include "ops/table.h"
#include "run/guard.h"
#include "threads.h"

#include <stdlib.h>

static void count_reads(builder *b, const tn_node *node)
{
    for (int32_t i = 0; i < node->input_count; i++) {
        if (node->inputs[i] && node->inputs[i]->value != TN_NO_VALUE) {
            b->holdings[node->inputs[i]->value].reads_left--;
        }
    }
}

/* A node's reads count only once its step is made, so it never overwrites its own input. */
static void build(builder *b)
{
    values_open(b);
    for (int32_t i = 0; i < b->group->node_count && b->status == TN_OK; i++) {
        b->node = b->group->nodes[i];
        if (!b->is_fused[i]) {
            ops_add_steps(b);
        }
        count_reads(b, b->node);
    }
    if (b->status == TN_OK) {
        arena_place(b);
        guard_measure_constants(b->plan);
    }
}

static void log_steps(const builder *b)
{
    for (const step *each = b->plan->steps; each; each = each->next) {
        const int32_t post_ops = each->kind == dnnl_eltwise ? 0 : each->post_op_count;
        onednn_host->log(b->instance->backend, TN_LOG_DEBUG,
                         "step %s: %s, post-ops: %d, threads: %d%s", each->name,
                         each->implementation, post_ops, each->threads,
                         each->is_guarded ? ", guarded" : "");
    }
}

tn_status onednn_compile(const tn_context *at, const tn_subgraph *group, void **compiled)
{
    builder b = {.instance = at->instance,
                 .precision = at->precision,
                 .group = group,
                 .holdings = calloc((size_t)group->value_count, sizeof(holding)),
                 .is_fused = calloc((size_t)group->node_count, sizeof(bool)),
                 .plan = calloc(1, sizeof(plan))};
    if (b.holdings && b.is_fused && b.plan) {
        const int32_t callers_threads = threads_current();
        b.last_link = &b.plan->steps;
        threads_hold_forks();
        build(&b);
        threads_allow_forks();
        threads_use(callers_threads);
    } else {
        builder_check(&b, dnnl_out_of_memory);
    }
    free(b.holdings);
    free(b.is_fused);
    if (b.plan && b.status == TN_OK) {
        log_steps(&b);
        *compiled = b.plan;
    } else if (b.plan) {
        plan_free(b.plan);
    }
    return b.status;
}

void onednn_release(const tn_context *at, void *compiled)
{
    (void)at;
    plan_free(compiled);
}
