#include "backend.h"

#include "kinds.h"
#include "precision.h"

typedef const cpu_group_kind *const *kind_list;

static kind_list kinds_of(const tn_context *at)
{
    const cpu_instance *cpu = at->instance;
    return cpu_isa_group_kinds(cpu->isa);
}

static tn_dtype_set dtypes(const tn_context *at, tn_op op)
{
    tn_dtype_set set = 0;
    for (kind_list kind = kinds_of(at); *kind; kind++) {
        set |= (*kind)->dtypes(op);
    }
    return set;
}

static bool takes(void *kinds, const tn_subgraph *offer, int32_t node)
{
    kind_list kind = kinds;
    while (*kind && !(*kind)->takes(offer, node)) {
        kind++;
    }
    return *kind != NULL;
}

static bool fuses(void *kinds, const tn_subgraph *offer, const int32_t *nodes, int32_t count)
{
    kind_list kind = kinds;
    while (*kind && !(*kind)->fuses(offer, nodes, count)) {
        kind++;
    }
    return *kind != NULL;
}

static tn_status claim(const tn_context *at, const tn_subgraph *offer)
{
    const tn_claim_rule rule = {
        .size = sizeof rule, .takes = takes, .fuses = fuses, .context = (void *)kinds_of(at)};
    return cpu_host->graphs->claim_by_rule(offer, &rule);
}

static tn_status compile(const tn_context *at, const tn_subgraph *group, void **compiled)
{
    tn_status status = TN_DECLINED;
    for (kind_list kind = kinds_of(at); *kind && status == TN_DECLINED; kind++) {
        cpu_group *made = NULL;
        status = (*kind)->compile(at, group, &made);
        if (status == TN_OK) {
            made->kind = *kind;
            *compiled = made;
        }
    }
    return status;
}

static tn_status run(const tn_call *call)
{
    const cpu_group *group = call->data;
    return group->kind->run(call);
}

static void release(const tn_context *at, void *compiled)
{
    cpu_group *group = compiled;
    group->kind->release(at, group);
}

const tn_graph_backend cpu_graph_backend = {
    .size = sizeof cpu_graph_backend,
    .abi_minor = 1,
    .flags = TN_GRAPH_STRIDED | TN_GRAPH_HALF_WEIGHTS,
    .dtypes = dtypes,
    .claim = claim,
    .compile = compile,
    .run = run,
    .release = release,
    .precision = cpu_precision_used,
};
