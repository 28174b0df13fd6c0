/* The source and the destination of an assign. */
#ifndef CORE_FAMILIES_COPY_H
#define CORE_FAMILIES_COPY_H

#include <tenon/kernel.h>

/* Broadcasts `source` to the dims of `to`, or returns false. As in NumPy, the source may have extra
 * axes of size 1 in front. */
bool source_spread_over(tn_operand *source, const tn_operand *to);

/* TN_OK if an op may write in place through this view. */
tn_status rule_check_destination(const tn_tensor *to);

#endif
