/* Programs. The helper keeps a copy of each workspace's calls, so a run is one request, which says
 * only where the inputs and the outputs are. */
#ifndef ISOLATE_STEPS_H
#define ISOLATE_STEPS_H

#include "isolate/proxy/remote.h"

/* The hooks of `isolation`. */
tn_status remote_run_steps(struct workspace *space, int32_t *step);
void remote_drop_steps(struct workspace *space);

/* The slots of tn_graph_backend. The helper captures its own copy of the calls. */
tn_status remote_capture(const tn_context *at, tn_work_fn function, void *work, void **captured);
tn_status remote_replay(const tn_context *at, void *captured);
void remote_release_capture(const tn_context *at, void *captured);

#endif
