/* Operands as kernels take them, and temporary ones. */
#ifndef GPU_OPERAND_H
#define GPU_OPERAND_H

#include "host/device.h"
#include "host/process.h"

static inline int64_t gpu_ceil_div(int64_t count, int64_t size)
{
    return (count + size - 1) / size;
}

static inline int64_t gpu_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t gpu_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* The size of the fewest nearly equal pieces of `count` that have at most `most` each, or 1. */
static inline int64_t gpu_even_piece(int64_t count, int64_t most)
{
    return (count - 1) / ((count - 1) / gpu_max(most, 1) + 1) + 1;
}

/* An operand's address; NULL for an immediate, and for one that is absent. */
static inline void *gpu_data(const tn_operand *operand)
{
    return operand && !operand->immediate ? tn_operand_data(operand) : NULL;
}

static inline gpu_array gpu_array_of(const tn_operand *operand)
{
    return (gpu_array){gpu_data(operand), operand->dtype, operand->bits};
}

/* Input number `index`, or NULL if it is absent. */
static inline const tn_operand *gpu_optional(const tn_call *call, int32_t index)
{
    return index < call->input_count ? call->inputs[index] : NULL;
}

/* The bits of an immediate, or 0 for any other operand. */
uint64_t gpu_immediate(const tn_operand *operand);

/* Describes dense elements at an address. */
tn_operand gpu_dense(void *data, tn_dtype dtype, int32_t rank, const int64_t *dims);

/* The same in scratch memory. */
tn_status gpu_scratch(const tn_call *call, tn_dtype dtype, int32_t rank, const int64_t *dims,
                      tn_operand *made);

/* Copies bits between operands of the same dims and element size. `from` may be an immediate. */
tn_status gpu_copy(const tn_call *call, const tn_operand *to, const tn_operand *from);

/* Casts into a dense operand. */
tn_status gpu_cast(const tn_call *call, const tn_operand *to, const tn_operand *from);

/* A dense copy in scratch memory, in any dtype. */
tn_status gpu_scratch_copy(const tn_call *call, const tn_operand *from, tn_dtype dtype,
                           tn_operand *made);

/* An input in the dtype in which it computes: the input itself, or a copy in scratch memory. */
tn_status gpu_widened(const tn_call *call, const tn_operand *from, tn_operand *made);

/* The first gives a place in which to add up a dense output in its compute type: the output itself,
 * or scratch memory. The second rounds the sums into the output, unless they are there. */
tn_status gpu_begin_sums(const tn_call *call, const tn_operand *out, tn_operand *sums);
tn_status gpu_end_sums(const tn_call *call, const tn_operand *out, const tn_operand *sums);

/* Sets every bit of an operand's elements to 0. */
tn_status gpu_clear(const tn_call *call, const tn_operand *to);

/* Whether gpu_copy would take `from` to a dense operand through tiles, which is much faster than
 * reading it in place. */
bool gpu_is_transposed(const tn_operand *from);

#endif
