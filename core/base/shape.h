/* Checking shapes and axes, and naming them in messages. */
#ifndef CORE_SHAPE_H
#define CORE_SHAPE_H

#include <tenon/shape.h>
#include <tenon/status.h>

/* The shape of a NULL handle. Like that handle, it fails a call and keeps the earlier error. */
#define SHAPE_OF_FAILURE ((tn_shape){.rank = -1, .dims = {INT64_MIN}})

static inline bool shape_is_failure(int32_t rank, const int64_t *dims)
{
    return rank == -1 && dims[0] == INT64_MIN;
}

/* TN_ERR_SHAPE for a rank or a size out of range, or sizes whose product overflows even when the
 * zeros are left out. Else sets `*count`. */
tn_status shape_check(int32_t rank, const int64_t *dims, int64_t *count);

/* The product of dims[from] up to but not including dims[to], of a shape that was checked. */
int64_t shape_product(const int64_t *dims, int32_t from, int32_t to);

bool shape_equal(int32_t rank, const int64_t *dims, int32_t other_rank, const int64_t *other_dims);

/* Whether the other is this shape, or its last axes. */
bool shape_covers(int32_t rank, const int64_t *dims, int32_t other_rank, const int64_t *other_dims);

/* Grows `shape` to what it and the other broadcast to. If they do not, it is left alone. */
bool shape_broadcast(tn_shape *shape, int32_t rank, const int64_t *dims);

/* Makes a negative axis count from the end, and refuses one that is out of range. */
tn_status axis_check(int64_t *axis, int32_t rank);

/* The same for a list, in which none may repeat. Sets bit N of `*mask` for axis N. */
tn_status axes_check(const tn_list *axes, int32_t rank, uint32_t *mask);

/* "[2, 3]" */
typedef struct shape_text {
    char text[TN_MAX_RANK * 22 + 3];
} shape_text;

shape_text shape_format(int32_t rank, const int64_t *dims);

/* For anything with `rank` and `dims`. The text lasts to the end of the expression. */
#define SHAPE_TEXT(shape) (shape_format((shape).rank, (shape).dims).text)

#endif
