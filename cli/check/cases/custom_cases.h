/* The cases that compare each custom op of the device's backend with its composition. */
#ifndef CLI_CHECK_CUSTOM_CASES_H
#define CLI_CHECK_CUSTOM_CASES_H

#include "check/cases/cases.h"

/* A case draws the size of each axis from one such pair. */
typedef struct custom_sizes {
    const char *name;
    int64_t sizes[2];
    bool
        is_plain; /* it takes dense inputs and the default attributes, and equal shapes if it can */
} custom_sizes;

/* It ends with a row of zeros. */
extern const custom_sizes custom_size_table[];

/* Whether the backend has an op with a composition that runs on the case's dtype. */
bool custom_case_applies(const device_pair *pair, const check_case *c);

/* Calls each of them, eagerly and in a program. The case's row is its sizes. */
tn_status case_custom(const device_pair *pair, const check_case *c, rng *random);

#endif
