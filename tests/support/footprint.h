/* What a process holds of the system's resources. */
#ifndef TESTS_FOOTPRINT_H
#define TESTS_FOOTPRINT_H

#include <stdint.h>

/* Each of these gives -1 if the system does not tell. */

/* The bytes that malloc has handed out and not got back. */
int64_t heap_bytes(void);

/* The bytes of the resident pages that no file backs. */
int64_t resident_bytes(void);

int64_t mapping_count(void);

#endif
