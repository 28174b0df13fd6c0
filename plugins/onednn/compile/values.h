/* From the group's values to tensors and back. A value stays in the layout that its primitive chose
 * until some step needs another, and these functions add the steps that then copy it. */
#ifndef ONEDNN_VALUES_H
#define ONEDNN_VALUES_H

#include "compile/builder.h"

/* Gives the group's operands their regions. */
void values_open(builder *b);

/* The region that has the view's value in row-major order, or its scalar. */
region *values_row_major(builder *b, const tn_view *view);

/* The tensor in which a primitive has left the view in its own shape. It may be empty. */
tensor values_native(const builder *b, const tn_view *view);

/* `part` is any view of the same value as `view`. Gives its elements in row-major order, in the
 * shape of `shape`, which has as many. */
tensor values_dense(builder *b, const tn_view *view, const tn_operand *part,
                    const tn_operand *shape);

/* The view in this layout, which may have another shape. */
tensor values_as(builder *b, const tn_view *view, const_dnnl_memory_desc_t desc);

/* Whether the core may keep a packed copy of the view's value. */
bool values_may_be_packed(const builder *b, const tn_view *view);

/* A weight in this layout. `part` is the view in the layout's shape, if that needs no copy. */
tensor values_packed(builder *b, const tn_view *view, const tn_operand *part,
                     const_dnnl_memory_desc_t desc);

/* Copies a view of one region to a view of another, bit for bit. */
void values_copy(builder *b, region *to, tn_operand to_view, region *from, tn_operand from_view);

/* Where a step should write a node's whole output in this layout. */
tensor values_result(builder *b, const tn_view *output, const_dnnl_memory_desc_t desc);

/* Notes that the last step has written the output there. */
void values_publish(builder *b, const tn_view *output, tensor written);

#endif
