/* The ways in which an operand can lie in its buffer. */
#ifndef CLI_CHECK_LAYOUTS_H
#define CLI_CHECK_LAYOUTS_H

#include <tenon/tenon.h>

typedef enum layout {
    LAYOUT_DENSE,
    LAYOUT_OFFSET,     /* dense, from an element that is not aligned for vectors */
    LAYOUT_TRANSPOSED, /* the last two axes are swapped in memory */
    LAYOUT_REVERSED,   /* all axes are reversed in memory, so it is column-major */
    LAYOUT_FLIPPED,    /* negative strides */
    LAYOUT_STEPPED,    /* every other element of the last axis */
    LAYOUT_PADDED,     /* rows of a wider buffer */
    LAYOUT_BROADCAST,  /* a stride of 0 on one axis */
    LAYOUT_MIXED,      /* each operand gets one of the above at random */
    LAYOUT_COUNT
} layout;

const char *layout_name(layout kind);

/* Whether the buffer has elements that are not the view's. */
bool layout_has_gaps(layout kind);

/* A view of `shape` on a dense tensor of shape `base`. */
typedef struct placement {
    layout kind;
    tn_shape shape, base;
    int64_t offset, strides[TN_MAX_RANK];
} placement;

/* `choice` is any number, and picks the axis to broadcast. */
placement layout_place(layout kind, tn_shape shape, uint32_t choice);

/* Makes that view of `base`, as a new handle. */
tn_tensor *layout_view(const placement *place, const tn_tensor *base);

/* Writes row-major elements to their places in `base`. Where several share a place, the first wins,
 * and `dense` is changed to agree. */
void layout_scatter(const placement *place, int32_t bits, uint8_t *dense, uint8_t *base);

int64_t shape_count(tn_shape shape);

#endif
