/* The device's memory, which is the host's. */
#ifndef ONEDNN_MEMORY_H
#define ONEDNN_MEMORY_H

#include "instance.h"

tn_status onednn_allocate(const tn_context *at, const tn_allocation *request, void **buffer);
void onednn_free(const tn_context *at, void *buffer, size_t bytes);
tn_status onednn_upload(const tn_context *at, void *buffer, size_t offset, const void *from,
                        size_t bytes);
tn_status onednn_download(const tn_context *at, void *buffer, size_t offset, void *to,
                          size_t bytes);
tn_status onednn_copy(const tn_context *to, void *to_buffer, size_t to_offset,
                      const tn_context *from, void *from_buffer, size_t from_offset, size_t bytes);

#endif
