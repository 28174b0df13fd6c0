/* The device's memory, which is the host's. These are slots of tn_plugin. */
#ifndef CPU_MEMORY_H
#define CPU_MEMORY_H

#include <tenon/plugin.h>

tn_status cpu_allocate(const tn_context *at, const tn_allocation *request, void **buffer);
void cpu_free(const tn_context *at, void *buffer, size_t bytes);
tn_status cpu_upload(const tn_context *at, void *buffer, size_t offset, const void *from,
                     size_t bytes);
tn_status cpu_download(const tn_context *at, void *buffer, size_t offset, void *to, size_t bytes);
tn_status cpu_copy(const tn_context *to, void *to_buffer, size_t to_offset, const tn_context *from,
                   void *from_buffer, size_t from_offset, size_t bytes);

#endif
