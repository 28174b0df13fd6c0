/* The extension "half.state" of the test backend without f32. */
#ifndef TESTS_HALF_H
#define TESTS_HALF_H

#include <stdatomic.h>

typedef struct half_state {
    atomic_long downloaded_bytes;
} half_state;

#endif
