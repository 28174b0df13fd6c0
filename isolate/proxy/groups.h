/* Claiming and compiling groups in the helper, which also keeps the cache of them on disk. */
#ifndef ISOLATE_GROUPS_H
#define ISOLATE_GROUPS_H

#include "isolate/proxy/remote.h"

/* The slots of tn_graph_backend. A compiled group is a callee. */
tn_status remote_claim(const tn_context *at, const tn_subgraph *offer);
tn_status remote_compile(const tn_context *at, const tn_subgraph *group, void **compiled);
void remote_release_group(const tn_context *at, void *compiled);

/* The hook of `isolation`. */
tn_status remote_compile_or_load(const tn_context *at, const tn_subgraph *group, bool use_cache,
                                 void **compiled, bool *from_cache);

#endif
