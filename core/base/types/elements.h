/* Moving the bits of elements in host memory. */
#ifndef CORE_ELEMENTS_H
#define CORE_ELEMENTS_H

#include <tenon/kernel.h>

/* The bits of element number `index`, in the low end of a word. */
uint64_t element_load(const void *data, int32_t bits, int64_t index);
void element_store(void *data, int32_t bits, int64_t index, uint64_t code);

/* Copies between two views of equal dims and dtype, whose buffers are addresses. They do not
 * overlap. `from` may be an immediate. */
void elements_copy(const tn_operand *to, const tn_operand *from);

/* Zeroes the bits that follow `count` packed elements in their last byte. */
void elements_clear_padding(void *data, int32_t bits, int64_t count);

/* TN_OK unless the dtype is bool and one of the bytes is neither 0 nor 1. */
tn_status elements_check(const void *data, tn_dtype dtype, int64_t count);

#endif
