/* For a front end that records its user's functions as graphs, and keeps their programs.
 *
 *     uint64_t recorded = tn_tensor_version(weight);
 *     ...
 *     bool may_be_stale = !recorded || tn_tensor_version(weight) != recorded;
 *
 * <tenon/tenon.h> leaves this header out, since a program that records its own graphs knows what
 * it writes.
 */
#ifndef TENON_FRONT_END_H
#define TENON_FRONT_END_H

#include <tenon/graph.h>

TN_BEGIN_DECLS

/* Ends the recording (NULL too), as tn_graph_compile does first. From then on an op on one of the
 * graph's tensors fails and touches nothing, so it may happen while another thread compiles. */
TN_API void tn_graph_end(tn_graph *graph);

/* A number that changes with each write to the tensor's storage, through any handle. It is 0 for
 * memory whose contents Tenon cannot know: that which was wrapped, imported, or exported as
 * writable, unless it is frozen. For a traced tensor it changes with each write that is recorded
 * through this handle or a view of it. */
TN_API uint64_t tn_tensor_version(const tn_tensor *tensor);

/* Whether a write to one could change the other. False is certain, and true may be too careful.
 * A phantom overlaps nothing. */
TN_API bool tn_tensors_may_overlap(const tn_tensor *a, const tn_tensor *b);

TN_END_DECLS
#endif
