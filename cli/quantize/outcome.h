/* What becomes of each tensor of the input. */
#ifndef CLI_QUANTIZE_OUTCOME_H
#define CLI_QUANTIZE_OUTCOME_H

#include "quantize/settings.h"

typedef struct outcome {
    tn_file_entry entry;
    const char *name;  /* in the output */
    tn_tensor *tensor; /* to be saved, and released */
    uint64_t bytes;
    const char *why_copied; /* NULL if it was quantized */
    double error;           /* the norm of the difference, over that of the original */
    double largest_error;   /* of an element */
} outcome;

/* Reads the tensor of `result->entry`, and quantizes it if it should be. False with Tenon's error.
 */
bool outcome_make(const settings *asked, const tn_file *file, outcome *result);

/* Prints the table, or the JSON document. */
void outcomes_print(const settings *asked, const outcome *results, int64_t count);

#endif
