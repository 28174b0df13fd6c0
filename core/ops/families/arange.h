/* The terms of arange. */
#ifndef CORE_ARANGE_H
#define CORE_ARANGE_H

#include "base/op_args.h"

/* With whole numbers the arithmetic is exact over all 64 bits. */
typedef struct progression {
    bool whole;
    __int128 start, step;
    double real_start, real_step;
    int64_t count;
} progression;

/* Checks start, stop and step, which must be whole numbers if `ints`, and counts the terms. */
tn_status progression_read(const op_args *args, bool ints, progression *terms);

tn_scalar progression_term(const progression *terms, int64_t index);

#endif
