/* The C library's heap, and threads, as far as POSIX has no call for them. */
#ifndef CORE_SYSTEM_H
#define CORE_SYSTEM_H

#include <stdbool.h>

/* Has the C library give the free pages of its heap back to the system. */
void system_trim_heap(void);

/* The number by which debuggers and profilers know this thread. */
long system_thread_id(void);

/* Whether AddressSanitizer or valgrind's memcheck watches this process's heap. Both hold freed
 * memory back for a long while before it is used again. */
bool system_checks_heap(void);

#endif
