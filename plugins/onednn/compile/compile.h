/* From a group to its plan. */
#ifndef ONEDNN_COMPILE_H
#define ONEDNN_COMPILE_H

#include <tenon/plugin_graph.h>

tn_status onednn_compile(const tn_context *at, const tn_subgraph *group, void **compiled);
void onednn_release(const tn_context *at, void *compiled);

#endif
