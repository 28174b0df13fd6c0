/* A small, valid call of every op, on the CPU. */
#ifndef TESTS_SAMPLE_CALLS_H
#define TESTS_SAMPLE_CALLS_H

#include "core/remote/fixture.h"

/* A real input, by a letter: 'x' is f32 [2, 3], for example. */
const tn_tensor *input_for(char letter);

typedef struct sample_call {
    tn_op_info info;
    const tn_tensor *inputs[5];
    int32_t count;
    const char *attributes; /* as by_name takes them */
} sample_call;

sample_call sample_call_of(tn_op op);

#endif
