/* The precision levels. */
#ifndef CORE_PRECISION_H
#define CORE_PRECISION_H

#include <tenon/precision.h>

enum { PRECISION_COUNT = TN_PRECISION_REDUCED + 1 };

static const char *const precision_names[] = {"strict", "relaxed", "reduced", NULL};

static inline bool precision_is_known(tn_precision level)
{
    return (uint32_t)level < PRECISION_COUNT;
}

static inline tn_precision precision_looser(tn_precision a, tn_precision b)
{
    return (uint32_t)a > (uint32_t)b ? a : b;
}

#endif
