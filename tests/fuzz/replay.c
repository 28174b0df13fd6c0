/* Stands in for libFuzzer: `fuzz_NAME RUNS FILE...` runs the target on each file, on up to RUNS of
 * its prefixes, and on RUNS seeded mutations of it. If a check fails, it writes the input to the
 * file "failed-input". */
#include "harness.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#pragma weak LLVMFuzzerCustomMutator

enum { MAX_SEED = 1 << 16, GROWTH = 256 };

static unsigned short state[3] = {1, 2, 3};

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room)
{
    (void)room;
    for (long edits = size ? 1 + nrand48(state) % (1 + (long)size / 8) : 0; edits > 0; edits /= 2) {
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
    return size;
}

static size_t mutate(uint8_t *data, size_t size)
{
    return LLVMFuzzerCustomMutator
               ? LLVMFuzzerCustomMutator(data, size, size + GROWTH, (unsigned)nrand48(state))
               : LLVMFuzzerMutate(data, size, size);
}

static const uint8_t *current;
static size_t current_size;

static void run(const uint8_t *data, size_t size)
{
    current = data;
    current_size = size;
    LLVMFuzzerTestOneInput(data, size);
}

static void keep_input(int number)
{
    (void)number;
    int file = open("failed-input", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    if (file >= 0 && write(file, current, current_size) >= 0) {
        close(file);
    }
}

int main(int argc, char **argv)
{
    static uint8_t seed[MAX_SEED];
    static uint8_t mutant[MAX_SEED + GROWTH];
    insist(argc > 2 && signal(SIGABRT, keep_input) != SIG_ERR);
    size_t runs = strtoul(argv[1], NULL, 10);
    for (int i = 2; i < argc; i++) {
        FILE *file = fopen(argv[i], "rb");
        insist(file);
        size_t size = fread(seed, 1, sizeof seed, file);
        fclose(file);
        run(seed, size);
        for (size_t prefix = 0; runs && prefix < size; prefix += 1 + size / runs) {
            run(seed, prefix);
        }
        for (size_t round = 0; round < runs; round++) {
            run(mutant, mutate(memcpy(mutant, seed, size), size));
        }
    }
    return 0;
}
