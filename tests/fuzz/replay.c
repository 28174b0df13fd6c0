/* Runs a fuzz target on every prefix of each file that it is given. */
#include "harness.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    static uint8_t data[1 << 16];
    insist(argc > 1);
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "rb");
        insist(file);
        size_t size = fread(data, 1, sizeof data, file);
        fclose(file);
        for (size_t prefix = 0; prefix <= size; prefix++) {
            LLVMFuzzerTestOneInput(data, prefix);
        }
    }
    return 0;
}
