/* Layouts: the dims, strides and offset of a view. The core keeps one in the struct that kernels
 * receive, where it also allows rank 0 and empty views. */
#ifndef CORE_LAYOUT_H
#define CORE_LAYOUT_H

#include <tenon/kernel.h>

/* Makes `view` row-major from offset 0, without a buffer. The dims were checked. */
void layout_init(tn_operand *view, tn_dtype dtype, int32_t rank, const int64_t *dims);

/* The same for a shape that is known to have `count` elements, which is not 0. */
void layout_init_counted(tn_operand *view, tn_dtype dtype, const tn_shape *shape, int64_t count);

/* The same for `count` elements in one axis. */
void layout_init_flat(tn_operand *view, tn_dtype dtype, int64_t count);

/* Up to this rank, dims are copied as a block of fixed size. */
enum { USUAL_RANK = 4 };

/* Between two arrays of TN_MAX_RANK. */
static inline void dims_copy(int64_t *to, const int64_t *from, int32_t rank)
{
    if (__builtin_expect(rank <= USUAL_RANK, 1)) {
        __builtin_memcpy(to, from, USUAL_RANK * sizeof *to);
    } else {
        __builtin_memcpy(to, from, TN_MAX_RANK * sizeof *to);
    }
}

/* As assignment, but quicker for the usual ranks. */
static inline void layout_copy(tn_operand *to, const tn_operand *from)
{
    if (__builtin_expect(from->rank > USUAL_RANK, 0)) {
        *to = *from;
        return;
    }
    __builtin_memcpy(to, from, offsetof(tn_operand, dims) + USUAL_RANK * sizeof(int64_t));
    __builtin_memcpy(to->strides, from->strides, USUAL_RANK * sizeof(int64_t));
}

/* Row-major without gaps, from any offset. */
bool layout_is_dense(const tn_operand *view);

/* Whether two of its indices may lead to one element. */
bool layout_overlaps_itself(const tn_operand *view);

/* The byte range of its buffer that holds a view which is not empty. */
typedef struct byte_range {
    size_t start, bytes;
} byte_range;

byte_range layout_span(const tn_operand *view);

/* Whether every element lies within `bytes`. Safe for any strides and offset. */
bool layout_fits(const tn_operand *view, size_t bytes);

/* Each of these changes the view, or returns false and leaves it alone if no such view exists.
 * The dims were checked, and for a reshape have the view's count. */
bool layout_broadcast(tn_operand *view, int32_t rank, const int64_t *dims);
bool layout_reshape(tn_operand *view, int32_t rank, const int64_t *dims);

/* Axis N becomes what was axis order[N]. */
void layout_permute(tn_operand *view, const int32_t *order);

/* Keeps `length` elements of an axis, from `start` in steps of `step`. */
void layout_narrow(tn_operand *view, int32_t axis, int64_t start, int64_t length, int64_t step);

/* Keeps one element of each broadcast axis. */
void layout_drop_repeats(tn_operand *view);

/* Adds an axis of size 1 to a view whose rank is below the limit. */
void layout_insert_axis(tn_operand *view, int32_t axis);

/* Gives views of equal dims the fewest axes, at least one, that keep their elements in order. */
void layouts_merge(tn_operand *const *views, int32_t count);

#endif
