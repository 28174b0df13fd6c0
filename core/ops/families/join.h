/* The parts of concat, stack and pad. */
#ifndef CORE_JOIN_H
#define CORE_JOIN_H

#include "ops/request.h"

/* The view of an input, with the rank of the result. */
tn_operand join_part_view(const op_request *request, int32_t index);

/* For a pad whose border is not constant, and whose result has x in its place already: gives `copy`
 * each part of the border in turn, and the part of the result that it repeats. */
typedef tn_status (*border_copy)(void *context, const tn_operand *to, const tn_operand *from);
tn_status pad_copy_borders(const op_args *args, const tn_operand *whole, border_copy copy,
                           void *context);

#endif
