/* The parts of attention's composition that its gradient uses too, and that of attention_up_to. */
#ifndef CORE_COMPOSE_ATTENTION_H
#define CORE_COMPOSE_ATTENTION_H

#include "ops/request.h"

/* The softmax of the scores: [batch, heads, length, keys]. The mask may be NULL. */
tn_tensor *attention_weights(const tn_tensor *q, const tn_tensor *k, const tn_tensor *mask,
                             const tn_attrs *attrs);

/* Puts the heads of `x` that share one head of `k` below each other. */
tn_tensor *heads_in_groups(const tn_tensor *x, const tn_tensor *k);

/* attention_up_to, as attention over all the keys with a mask. */
tn_tensor *attention_up_to_length(const op_request *request);

/* The same for lengths that are read on the host, as attention over the keys up to each. */
tn_tensor *attention_on_slices(const op_request *request);

/* attention_weights times the values. */
tn_tensor *attention_by_weights(const op_request *request);

/* For a mask of bools, the one of `dtype` that is added to the scores. */
tn_tensor *attention_additive_mask(const tn_tensor *mask, tn_dtype dtype);

#endif
