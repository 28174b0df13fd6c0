/* Whole arrays between f32 and f16 or bf16, whatever the floating-point modes are. */
#ifndef CORE_HALF_H
#define CORE_HALF_H

#include <tenon/dtype.h>

/* The least normal and the greatest finite f16. */
#define F16_LEAST 0x1p-14
#define F16_MOST 65504.0

/* The greatest finite value of f16 or bf16. */
static inline double half_most(tn_dtype half)
{
    return half == TN_F16 ? F16_MOST : 0x1.fep127;
}

/* Rounds to nearest. A finite value that is too large becomes the greatest finite one, and the
 * result says whether there was any. `from` need not be aligned. */
bool halves_from_floats(tn_dtype half, uint16_t *to, const void *from, int64_t count);

/* Widens in place the halves at the start of `data`, which need not be aligned. */
void halves_widen(tn_dtype half, void *data, int64_t count);

#endif
