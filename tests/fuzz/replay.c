/* Stands in for libFuzzer: runs a target on every prefix of each file that it is given, and then on
 * seeded mutations of the file. */
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SEED = 1 << 16, MUTATIONS = 2000 };

static void mutate(uint8_t *data, size_t size, unsigned short state[3])
{
    for (long edits = 1 + nrand48(state) % (1 + (long)size / 8); edits > 0; edits /= 2) {
        size_t at = (size_t)nrand48(state) % size;
        size_t other = (size_t)nrand48(state) % size;
        long kind = nrand48(state) % 3;
        if (kind == 0) {
            data[at] = (uint8_t)nrand48(state);
        } else if (kind == 1) {
            data[at] = data[other];
        } else {
            memmove(data + at, data + other, size - (at > other ? at : other));
        }
    }
}

int main(int argc, char **argv)
{
    static uint8_t seed[MAX_SEED];
    static uint8_t mutant[MAX_SEED];
    unsigned short state[3] = {1, 2, 3};
    insist(argc > 1);
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "rb");
        insist(file);
        size_t size = fread(seed, 1, sizeof seed, file);
        fclose(file);
        for (size_t prefix = 0; prefix <= size; prefix++) {
            LLVMFuzzerTestOneInput(seed, prefix);
        }
        for (int round = 0; size && round < MUTATIONS; round++) {
            mutate(memcpy(mutant, seed, size), size, state);
            LLVMFuzzerTestOneInput(mutant, size);
        }
    }
    return 0;
}
