/* Device graphs: part 3 of tn_graph_backend. */
#ifndef GPU_CAPTURE_H
#define GPU_CAPTURE_H

#include <tenon/plugin_graph.h>

/* It declines after any failure that leaves the device usable, and logs why. */
tn_status gpu_capture(const tn_context *at, tn_work_fn function, void *work, void **captured);

tn_status gpu_replay(const tn_context *at, void *captured);
void gpu_release_capture(const tn_context *at, void *captured);

#endif
