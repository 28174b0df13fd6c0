/* Going through a formula's steps for one call of its op. */
#ifndef CORE_FORMULA_EVALUATE_H
#define CORE_FORMULA_EVALUATE_H

#include "ops/formula/formula.h"

/* Gives a part its outputs, as new handles. */
typedef tn_status (*part_fn)(op_request *part, void *context);

/* Gives a new handle for each output of `whole`, which may be a view of an input or of another
 * output. Every other tensor is released after its last use. */
tn_status formula_evaluate(const formula *self, const op_request *whole, part_fn apply,
                           void *context, tn_tensor **outputs);

/* The shape rule of an op that has this formula, which follows from those of its parts. */
tn_status formula_infer(const formula *self, op_request *request);

/* Stores the value of a step as an attribute of a part. For a list, `none` and `all` are one. */
tn_status formula_set_attribute(const op_attribute *attribute, tn_attribute value, op_args *args);

#endif
