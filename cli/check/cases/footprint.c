#include "check/cases/footprint.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A sanitizer's runtime defines this, and has a heap of its own. */
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak, visibility("default")));

int64_t footprint_heap(void)
{
    if (__sanitizer_get_current_allocated_bytes) {
        return (int64_t)__sanitizer_get_current_allocated_bytes();
    }
#if defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 33)
    struct mallinfo2 heap = mallinfo2();
    return (int64_t)(heap.uordblks + heap.hblkhd);
#else
    return 0;
#endif
}

int64_t footprint_resident(void)
{
    FILE *file = __sanitizer_get_current_allocated_bytes ? NULL : fopen("/proc/self/statm", "re");
    if (!file) {
        return footprint_heap();
    }
    char line[128], *second = line;
    if (!fgets(line, sizeof line, file)) {
        line[0] = '\0';
    }
    fclose(file);
    (void)strtoll(line, &second, 10);
    return strtoll(second, NULL, 10) * sysconf(_SC_PAGESIZE);
}
