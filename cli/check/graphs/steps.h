/* The steps that random graphs are made of. Each adds a few ops, and keeps their values near 1. */
#ifndef CLI_CHECK_STEPS_H
#define CLI_CHECK_STEPS_H

#include "check/graphs/choices.h"

/* elementwise_steps.c */
void step_unary(sketch *s);
void step_binary(sketch *s);
void step_scalar(sketch *s);
void step_select(sketch *s);
void step_cast(sketch *s);
void step_twins(sketch *s); /* two nodes that are the same, or nearly */
void step_reduce(sketch *s);
void step_along(sketch *s);

/* network_steps.c */
void step_product(sketch *s);
void step_quantized(sketch *s);
void step_convolution(sketch *s);
void step_pool(sketch *s);
void step_norm(sketch *s);
void step_attention(sketch *s);
void step_decode(sketch *s); /* a token that attends to a cache, after it was written there */
void step_dropout(sketch *s);
void step_loss(sketch *s);

/* spelled_steps.c: what the core raises to one op, or nearly that. */
void step_spelled_out(sketch *s);

/* memory_steps.c */
void step_view(sketch *s);
void step_index(sketch *s);
void step_join(sketch *s);
void step_update(sketch *s); /* of all of a state or a local */
void step_write(sketch *s);  /* through a view, between reads of its aliases */
void step_swap(sketch *s);

#endif
