/* The attributes of one call of an op, each in a field of its own type. */
#ifndef CORE_OP_ARGS_H
#define CORE_OP_ARGS_H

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
                tn_list kernel, output_padding;
            };
            tn_list stride, padding, dilation;
        } window; /* as given; the shape rule fills attrs.window from it */
    };
} op_args;

#endif
