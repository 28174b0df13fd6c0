/* Seeded random numbers (SplitMix64), so that a case's name and the seed fix all of its data. */
#ifndef CLI_CHECK_DICE_H
#define CLI_CHECK_DICE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct dice {
    uint64_t state;
} dice;

static inline uint64_t dice_bits(dice *d)
{
    uint64_t z = d->state += 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

static inline dice dice_for(const char *name, uint64_t seed)
{
    dice d = {seed};
    for (; *name; name++) {
        d.state = dice_bits(&d) ^ (unsigned char)*name;
    }
    return d;
}

/* In [0, limit), for a limit below 2^32. */
static inline int64_t dice_below(dice *d, int64_t limit)
{
    return (int64_t)((dice_bits(d) >> 32) * (uint64_t)limit >> 32);
}

static inline bool dice_one_in(dice *d, int64_t odds)
{
    return dice_below(d, odds) == 0;
}

/* In [-1, 1). */
static inline double dice_unit(dice *d)
{
    return (double)(int64_t)dice_bits(d) * 0x1p-63;
}

#endif
