/* The ops that give another view of the same storage. */
#ifndef CORE_VIEW_H
#define CORE_VIEW_H

#include "base/op_args.h"

/* The rule of a view op. It checks and normalises the attributes, and turns the layout of the input
 * into that of the result. It gives TN_DECLINED, and leaves the layout alone, for a reshape that no
 * view can express. */
tn_status view_transform(tn_op op, tn_operand *view, op_args *args);

#endif
