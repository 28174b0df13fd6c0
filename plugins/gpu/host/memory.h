/* Device memory and copies: the functions of tn_plugin. A buffer's handle is its address. */
#ifndef GPU_MEMORY_H
#define GPU_MEMORY_H

#include "host/device.h"

tn_status gpu_allocate(const tn_context *at, const tn_allocation *request, void **buffer);
void gpu_free(const tn_context *at, void *buffer, size_t bytes);
tn_status gpu_upload(const tn_context *at, void *buffer, size_t offset, const void *from,
                     size_t bytes);
tn_status gpu_download(const tn_context *at, void *buffer, size_t offset, void *to, size_t bytes);
tn_status gpu_copy_bytes(const tn_context *to, void *to_buffer, size_t offset,
                         const tn_context *from, void *from_buffer, size_t from_offset,
                         size_t bytes);

/* On an entered device whose stream is idle. */
void gpu_staging_release(gpu_staging *staging);

#endif
