/* A form is a sample whose sizes and attributes are left open. From it the suite draws calls at
 * random, sweeps each size, and makes calls that differ in one thing. */
#ifndef CLI_CHECK_FORMS_H
#define CLI_CHECK_FORMS_H

#include "check/calls/samples.h"

enum { KNOB_COUNT = 'Z' - 'A' + 1 };

/* The settings from which sweeps and pairs start. A form may leave out all but the first. */
typedef enum form_base {
    BASE_SMALL,   /* small and odd */
    BASE_ALIGNED, /* as a fast path wants it */
    BASE_LARGE,   /* large enough for a workspace, or for packing a weight to pay */
    BASE_COARSE,  /* a step in any one knob leaves the shape of the output as it is */
    BASE_COUNT
} form_base;

typedef struct form {
    /* Each capital letter in its shapes and attributes is a knob, and letters side by side are
     * multiplied. Attributes that an op lacks are dropped. The name starts those of its cases. The
     * knob Z is the block of a quantized operand. */
    sample row;
    /* The values of each knob, such as "M=* B=1,1,2 P=B,1". `*` is any size, `~` is the side of an
     * image, and a letter is that knob's value. A value that is repeated is drawn more often. */
    const char *knobs;
    /* Such as "M=5 N=7". A knob that is not named has its first value. */
    const char *bases[BASE_COUNT];
    /* Products of knobs: the sample's terms, the elements of the output, and the multiplications.
     * NULL is 1 for the first, the size of input 0 for the second, and nothing for the third. */
    const char *terms, *outputs, *work;
    int64_t budget;                    /* the cost that the large drawn calls of an op add up to */
    bool (*fits)(const int64_t *knob); /* NULL if all values go together */
    bool only_drawn;
} form;

/* Ends with a form whose name is NULL. */
extern const form form_table[];

#endif
