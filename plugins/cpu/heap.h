/* Small buffers, from the C library's heap. Left alone, that keeps the pages of what is freed below
 * any block that lives on, so these functions also hand them back to the system. */
#ifndef CPU_HEAP_H
#define CPU_HEAP_H

#include <stddef.h>

void *cpu_heap_allocate(size_t bytes, size_t alignment);
void cpu_heap_free(void *buffer, size_t bytes);

#endif
