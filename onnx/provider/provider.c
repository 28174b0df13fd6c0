#include "provider/provider.h"

#include "provider/claim.h"
#include "provider/fused_node.h"
#include "provider/options.h"

#include <stdlib.h>

static const char *get_name(const OrtEp *ep)
{
    (void)ep;
    return PROVIDER_NAME;
}

static OrtStatus *get_capability(OrtEp *ep, const OrtGraph *graph, OrtEpGraphSupportInfo *claims)
{
    const provider *self = (const provider *)ep;
    return to_ort_status(self->api, claim_partitions(self, graph, claims));
}

static void release_fused_nodes(OrtEp *ep, OrtNodeComputeInfo **infos, size_t count)
{
    (void)ep;
    for (size_t i = 0; i < count; i++) {
        fused_node_release(infos[i]);
        infos[i] = NULL;
    }
}

static OrtStatus *compile(OrtEp *ep, const OrtGraph **graphs, const OrtNode **nodes, size_t count,
                          OrtNodeComputeInfo **infos, OrtNode **context_nodes)
{
    (void)context_nodes;
    provider *self = (provider *)ep;
    self->has_compiled = true;
    for (size_t i = 0; i < count; i++) {
        tn_status status =
            fused_node_create(self->api, graphs[i], nodes[i], self->device, &infos[i]);
        if (status != TN_OK) {
            OrtStatus *failure = to_ort_status(self->api, status);
            release_fused_nodes(ep, infos, i);
            return failure;
        }
    }
    return NULL;
}

tn_status provider_create(const OrtApi *api, long release, const OrtSessionOptions *options,
                          OrtEp **result)
{
    tn_runtime *runtime = open_session_runtime(api, options);
    tn_device *device = runtime ? tn_runtime_device(runtime, NULL) : NULL;
    provider *self = device ? malloc(sizeof *self) : NULL;
    if (!self) {
        tn_status status = device ? out_of_memory() : failed();
        tn_runtime_release(runtime);
        return status;
    }
    *self = (provider){.ep = {.ort_version_supported = PROVIDER_API_VERSION,
                              .GetName = get_name,
                              .GetCapability = get_capability,
                              .Compile = compile,
                              .ReleaseNodeComputeInfos = release_fused_nodes},
                       .api = api,
                       .runtime = runtime,
                       .device = device,
                       .release = release};
    *result = &self->ep;
    return TN_OK;
}

void provider_release(OrtEp *ep)
{
    provider *self = (provider *)ep;
    if (self) {
        tn_runtime_release(self->runtime);
        free(self);
    }
}
