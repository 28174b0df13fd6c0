/* Arithmetic on dims and strides. Nothing here touches an element. */
#ifndef ONEDNN_LAYOUT_H
#define ONEDNN_LAYOUT_H

#include <tenon/kernel.h>

/* Row-major from offset 0, with the dtype of `like`. */
tn_operand layout_dense(const tn_operand *like, int32_t rank, const int64_t *dims);

bool layout_is_dense(const tn_operand *view);

size_t layout_bytes(const tn_operand *view);

/* The same elements at a higher rank, with strides of 0 along the axes that `dims` repeats. */
tn_operand layout_broadcast(const tn_operand *view, int32_t rank, const int64_t *dims);

/* The reverse: each axis with a stride of 0 gets the size 1. */
tn_operand layout_compact(const tn_operand *view);

/* Swaps the last two axes. */
tn_operand layout_transpose(const tn_operand *view);

/* Gives two views of one shape as few axes as both allow, and at least one. */
void layout_merge(tn_operand *a, tn_operand *b);

#endif
