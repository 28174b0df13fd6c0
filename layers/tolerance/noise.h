/* The random errors of one trial of a chain. */
#ifndef LAYERS_TOLERANCE_NOISE_H
#define LAYERS_TOLERANCE_NOISE_H

#include <tenon/tolerance.h>

struct tn_noise {
    uint64_t state; /* of a linear congruential generator */
    /* All the results of one op move the same way. Real errors may do so, as when equal values are
     * rounded, and then they add up faster than random ones. */
    bool together;
    tn_precision precision; /* the least level of every op */
    /* If not 0, results are rounded to this many bits instead, as at `reduced` they may be. Only
     * that makes close values equal, and tiny ones zero. */
    int digits;
};

/* The same trial always gets the same noise. */
tn_noise noise_of_trial(int trial, tn_precision precision);

#endif
