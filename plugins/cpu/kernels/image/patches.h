/* The matrix of an image's patches: a row for each channel and tap, a column for each output. It
 * never exists whole. */
#ifndef CPU_PATCHES_H
#define CPU_PATCHES_H

#include "window.h"

typedef struct patches {
    const window *window;
    tn_dtype sum;
    const char *image;         /* the first channel: dense sums */
    const char *lowest, *past; /* all memory between these may be read */
    int64_t first_output;      /* of column 0 */
} patches;

/* A panel_source whose context is a `patches`. */
#define patches_pack CPU_PER_ISA(patches_pack)
void patches_pack(const void *context, char *to, int64_t k, int64_t depth, int64_t column,
                  int64_t columns);

#endif
