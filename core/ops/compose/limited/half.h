/* Compositions for a device that has nothing wider than f16. No step overflows unless the
 * result does: a sum or a square is made of values that were first divided by their own peak. Each
 * function takes a NULL. */
#ifndef CORE_COMPOSE_HALF_H
#define CORE_COMPOSE_HALF_H

#include "ops/compose/compositions.h"

/* These come before the usual ones. The table ends with a row of zeros. */
extern const composition half_compositions[];

/* The ops that the functions below need. */
#define HALF_NEEDS TN_OP_MAX, TN_OP_SUM, TN_OP_MUL, TN_OP_DIV

/* The maximum of x and a number, even without a kernel for that. */
tn_tensor *half_at_least(const tn_tensor *x, double least);

/* `gain` times the greatest magnitude along the axes, which stay. It is finite, and at least
 * `least`. */
tn_tensor *half_divisor(const tn_tensor *x, tn_list axes, double gain, double least);

/* Powers from 0 to 1 over their sum along the axes. With `may_vanish`, a line of zeros stays so. */
tn_tensor *half_shares(const tn_tensor *powers, tn_list axes, bool may_vanish);

/* x, or with `centres` x less its mean, over the root of its mean square and eps along the last
 * axis. `factor` may be NULL, and is given the reciprocal of that root. */
tn_tensor *half_normalised(const tn_tensor *x, bool centres, double eps, tn_tensor **factor);

#endif
