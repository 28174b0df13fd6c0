/* Plain loops: copies that oneDNN cannot describe, and the slow paths of guarded steps. */
#ifndef ONEDNN_LOOPS_H
#define ONEDNN_LOOPS_H

#include "plan.h"

void loop_copy(const step *self, void *const *data);

/* Runs the post-ops, from `unfused` into the result. The two may be the same memory. */
void loop_post_ops(const step *self, const float *unfused, void *const *data);

/* Each of these does all of a primitive's work, and lets NaN through. */
void loop_maximum_or_minimum(const step *self, void *const *data);
void loop_max_or_min(const step *self, void *const *data);
void loop_max_pool(const step *self, void *const *data);

/* After the primitive: fills each line that has no finite maximum with NaN. */
void loop_mend_softmax(const step *self, void *const *data);

#endif
