/* Seeded random numbers (SplitMix64), so that a case's name and the seed fix all of its data. */
#ifndef CLI_CHECK_RNG_H
#define CLI_CHECK_RNG_H

#include <stdbool.h>
#include <stdint.h>

typedef struct rng {
    uint64_t state;
} rng;

static inline uint64_t rng_bits(rng *random)
{
    uint64_t z = random->state += 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

static inline rng rng_seeded(const char *name, uint64_t seed)
{
    rng random = {seed};
    for (; *name; name++) {
        random.state = rng_bits(&random) ^ (unsigned char)*name;
    }
    return random;
}

/* In [0, limit), for a limit below 2^32. */
static inline int64_t rng_below(rng *random, int64_t limit)
{
    return (int64_t)((rng_bits(random) >> 32) * (uint64_t)limit >> 32);
}

static inline bool rng_one_in(rng *random, int64_t odds)
{
    return rng_below(random, odds) == 0;
}

/* In [-1, 1). */
static inline double rng_unit(rng *random)
{
    return (double)(int64_t)rng_bits(random) * 0x1p-63;
}

#endif
