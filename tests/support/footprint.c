#include "support/footprint.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int64_t heap_bytes(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return (int64_t)(heap.uordblks + heap.hblkhd);
}

int64_t resident_bytes(void)
{
    char text[128];
    FILE *file = fopen("/proc/self/statm", "re");
    char *at = file ? fgets(text, sizeof text, file) : NULL;
    if (file) {
        fclose(file);
    }
    if (!at) {
        return -1;
    }
    (void)strtoll(at, &at, 10);
    const int64_t resident = strtoll(at, &at, 10), shared = strtoll(at, &at, 10);
    return (resident - shared) * sysconf(_SC_PAGESIZE);
}

int64_t mapping_count(void)
{
    FILE *file = fopen("/proc/self/maps", "re");
    if (!file) {
        return -1;
    }
    int64_t count = 0;
    for (int letter = 0; (letter = getc(file)) != EOF;) {
        count += letter == '\n';
    }
    fclose(file);
    return count;
}
