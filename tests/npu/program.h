/* A group that is ready to launch: the functions of tn_graph_backend after `claim`. */
#ifndef NPU_PROGRAM_H
#define NPU_PROGRAM_H

#include "instance.h"

tn_status program_compile(const tn_context *at, const tn_subgraph *group, void **compiled);
tn_status program_run(const tn_call *call);
void program_release(const tn_context *at, void *compiled);
tn_status program_save(const tn_context *at, void *compiled, tn_write_fn write, void *sink);
tn_status program_load(const tn_context *at, const tn_subgraph *group, const void *bytes,
                       size_t count, void **compiled);

#endif
