/* What the program passes to its kernel. */
#ifndef SOFTSIGN_H
#define SOFTSIGN_H

#include <stdint.h>

typedef struct softsign_args {
    float *values;
    int64_t count;
} softsign_args;

#endif
