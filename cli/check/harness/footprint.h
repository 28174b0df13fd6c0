/* What this process holds, for finding a plugin's leaks from outside it. */
#ifndef CLI_CHECK_FOOTPRINT_H
#define CLI_CHECK_FOOTPRINT_H

#include <stdint.h>

/* Bytes from malloc that are not yet freed; 0 where the C library does not say. */
int64_t footprint_heap(void);

/* Bytes that are resident. Under a sanitizer, which holds on to freed memory, it is the heap. */
int64_t footprint_resident(void);

/* Bytes of address space, apart from those of the heap. Only a change in it means anything. */
int64_t footprint_mapped(void);

int64_t footprint_descriptors(void);
int64_t footprint_threads(void);

/* Bytes of host memory that can still be used, or INT64_MAX if the system does not say. */
int64_t footprint_room(void);

#endif
