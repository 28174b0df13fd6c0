/* Making the handle of a view op's result. */
#ifndef CORE_RUN_VIEW_H
#define CORE_RUN_VIEW_H

#include "base/op_args.h"

/* The result of a view op on a tensor that is not quantized, or NULL. It applies the op's rule
 * straight to the new handle, so op_infer need not have run. */
tn_tensor *view_make(tn_op op, const tn_tensor *x, op_args *args);

#endif
