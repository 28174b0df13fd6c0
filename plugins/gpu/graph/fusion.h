/* Fused chains of elementwise ops: part 1 of tn_graph_backend. */
#ifndef GPU_FUSION_H
#define GPU_FUSION_H

#include <tenon/plugin_graph.h>

tn_dtype_set gpu_fused_dtypes(const tn_context *at, tn_op op);
tn_status gpu_claim_chains(const tn_context *at, const tn_subgraph *offer);
tn_status gpu_compile_chain(const tn_context *at, const tn_subgraph *group, void **compiled);
tn_status gpu_run_chain(const tn_call *call);
void gpu_release_chain(const tn_context *at, void *compiled);

#endif
