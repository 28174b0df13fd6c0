/* One value of a float dtype of 16 bits or fewer, to and from its bits. */
#ifndef CORE_MINIFLOAT_H
#define CORE_MINIFLOAT_H

#include <tenon/dtype.h>

/* Rounds as a saturating cast does. */
uint32_t minifloat_encode(tn_dtype dtype, double value);
double minifloat_decode(tn_dtype dtype, uint32_t code);

#endif
