/* A scalar as one element of a dtype. */
#ifndef CORE_SCALAR_H
#define CORE_SCALAR_H

#include <tenon/dtype.h>
#include <tenon/scalar.h>

/* The bits of `value` in a plain dtype. A float rounds once; an int or bool must hold it. */
tn_status scalar_encode(tn_scalar value, tn_dtype dtype, uint64_t *code);
tn_scalar scalar_decode(tn_dtype dtype, uint64_t code);

/* Gives `*value` the type and the precision of `dtype`. */
tn_status scalar_convert(tn_scalar *value, tn_dtype dtype);

/* Whether it is a whole number that 64 bits hold, signed or not, and if so which. */
bool scalar_whole(tn_scalar value, __int128 *whole);
tn_scalar scalar_from_whole(__int128 whole);

#endif
