#include "check/harness/footprint.h"

#include <dirent.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 33)
#define HAS_MALLINFO2 1
#endif

/* A sanitizer's runtime defines these, and has a heap of its own. */
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak, visibility("default")));
size_t __sanitizer_get_heap_size(void) __attribute__((weak, visibility("default")));

#ifdef HAS_MALLINFO2
/* The C library keeps a few freed blocks of each small size for a thread, and counts them as in
 * use. They would look like a leak while their lists fill, so this fills every list. */
static void fill_thread_cache(void)
{
    enum { KEPT = 7, STEP = 16, LARGEST = 1032 };
    for (size_t size = 24; size <= LARGEST; size += STEP) {
        void *volatile blocks[KEPT];
        for (int i = 0; i < KEPT; i++) {
            blocks[i] = malloc(size);
        }
        for (int i = 0; i < KEPT; i++) {
            free(blocks[i]);
        }
    }
}
#endif

int64_t footprint_heap(void)
{
    if (__sanitizer_get_current_allocated_bytes) {
        return (int64_t)__sanitizer_get_current_allocated_bytes();
    }
#ifdef HAS_MALLINFO2
    fill_thread_cache();
    struct mallinfo2 heap = mallinfo2();
    return (int64_t)(heap.uordblks + heap.hblkhd);
#else
    return 0;
#endif
}

/* The number after a label that starts a line, or 0. */
static int64_t number_in(const char *path, const char *label)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        return 0;
    }
    int64_t number = 0;
    for (char line[256]; number == 0 && fgets(line, sizeof line, file);) {
        if (strncmp(line, label, strlen(label)) == 0) {
            number = strtoll(line + strlen(label), NULL, 10);
        }
    }
    fclose(file);
    return number;
}

int64_t footprint_resident(void)
{
    int64_t bytes = 1024 * number_in("/proc/self/status", "VmRSS:");
    return __sanitizer_get_current_allocated_bytes || !bytes ? footprint_heap() : bytes;
}

int64_t footprint_mapped(void)
{
    int64_t bytes = 1024 * number_in("/proc/self/status", "VmSize:");
    if (__sanitizer_get_heap_size) {
        return bytes - (int64_t)__sanitizer_get_heap_size();
    }
#ifdef HAS_MALLINFO2
    struct mallinfo2 heap = mallinfo2();
    bytes -= (int64_t)(heap.arena + heap.hblkhd);
#endif
    return bytes;
}

int64_t footprint_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    if (!folder) {
        return 0;
    }
    int64_t count = 0;
    while (readdir(folder)) {
        count++;
    }
    closedir(folder);
    return count;
}

int64_t footprint_threads(void)
{
    return number_in("/proc/self/status", "Threads:");
}

int64_t footprint_room(void)
{
    int64_t bytes = 1024 * number_in("/proc/meminfo", "MemAvailable:");
    return bytes ? bytes : INT64_MAX;
}
