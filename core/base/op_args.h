/* The attributes of one call of an op, each in a field of its own type. */
#ifndef CORE_OP_ARGS_H
#define CORE_OP_ARGS_H

#include <string.h>
#include <tenon/custom_op.h>

/* One int, or height and width. A count of -1 is "none". */
typedef struct int_pair {
    int32_t count;
    int64_t values[2];
} int_pair;

static inline int_pair pair_of(const tn_list *list)
{
    return (int_pair){list->count, {list->values[0], list->values[1]}};
}

/* A list of a window, which has at most two ints for each of three axes. It keeps the count of a
 * longer list, which the shape rule refuses. With whole tn_lists, op_args would be twice as large.
 */
typedef struct short_list {
    int32_t count;
    int64_t values[6];
} short_list;

static inline short_list short_list_of(const tn_list *list)
{
    short_list made = {.count = list->count};
    memcpy(made.values, list->values, sizeof made.values);
    return made;
}

static inline tn_list list_of_short(const short_list *list)
{
    tn_list made = {.count = list->count};
    memcpy(made.values, list->values, sizeof list->values);
    return made;
}

/* Only the fields that the op's traits declare may be read. The exception is `attrs`, whose other
 * fields are zero for every op that has attributes and a kernel.
 *
 * A shape rule normalises its op's fields in place: it turns an axis of -1 into the last one, for
 * example. Doing so a second time changes nothing. */
typedef struct op_args {
    tn_attrs attrs; /* those that a kernel sees */
    int64_t axis, axis1, block;
    tn_dtype dtype;
    bool keepdims;
    tn_scalar value;
    union { /* no op has two of these */
        tn_scalar scale;
        tn_list axes; /* or the size of resize */
        tn_shape shape;
        tn_scalar custom[TN_MAX_CUSTOM_ATTRIBUTES];
        struct {
            tn_scalar start, stop, step;
        };
        struct {
            int_pair kernel, stride, padding, dilation, size;
        };
        struct {
            tn_list before, after;
        };
        struct {
            union {
                short_list kernel, output_padding;
            };
            short_list stride, padding, dilation;
        } window; /* as given; the shape rule fills attrs.window from it */
        struct {
            tn_scalar argument; /* in the place of custom[0] */
            struct effect_memo *memo;
        } effect; /* see ops/effect.h */
    };
} op_args;

#endif
