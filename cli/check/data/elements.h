/* Single elements as codes, which are their bits in the low end of a word. The suite reads and
 * writes them itself, so that no result depends on a backend's casts. */
#ifndef CLI_CHECK_ELEMENTS_H
#define CLI_CHECK_ELEMENTS_H

#include <tenon/dtype.h>

/* Zeroed memory for `count` elements, or NULL with an error. */
uint8_t *elements_allocate(tn_dtype dtype, int64_t count);

uint64_t element_load(const uint8_t *data, int32_t bits, int64_t index);
void element_store(uint8_t *data, int32_t bits, int64_t index, uint64_t code);

/* The value of a float's code. */
double element_real(tn_dtype dtype, uint64_t code);

/* The code of an f64, f32, f16 or bf16 near `value`. A finite value stays finite. */
uint64_t element_from_real(tn_dtype dtype, double value);

/* For f32 and f16, the code of a nearby value that both f16 and bf16 hold, unless it is too large
 * for f16. A backend at `reduced` may round its inputs, which must not move one across a step of
 * floor or a tie. A code of another dtype stays as it is. */
uint64_t element_coarse(tn_dtype dtype, uint64_t code);

/* The smallest normal value and the largest finite one, for f64, f32, f16 and bf16. */
double element_smallest(tn_dtype dtype);
double element_largest(tn_dtype dtype);

typedef struct element_text {
    char text[56];
} element_text;

element_text element_format(tn_dtype dtype, uint64_t code);

#endif
