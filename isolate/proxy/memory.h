/* An isolated device's memory. A buffer is a token for storage of the helper's. The core caches
 * buffers here as ever, and the helper has the scratch and the attachments. */
#ifndef ISOLATE_MEMORY_H
#define ISOLATE_MEMORY_H

#include "isolate/proxy/remote.h"

/* The slots of tn_plugin. */
tn_status remote_allocate(const tn_context *at, const tn_allocation *request, void **buffer);
void remote_free(const tn_context *at, void *buffer, size_t bytes);
tn_status remote_upload(const tn_context *at, void *buffer, size_t offset, const void *from,
                        size_t bytes);
tn_status remote_download(const tn_context *at, void *buffer, size_t offset, void *to,
                          size_t bytes);
tn_status remote_copy(const tn_context *to, void *to_buffer, size_t to_offset,
                      const tn_context *from, void *from_buffer, size_t from_offset, size_t bytes);
tn_status remote_sync(const tn_context *at);

/* The hooks of `isolation`. */
void remote_trim(tn_device *device);
void remote_send_limits(tn_device *device);
void remote_add_stats(tn_device *device, tn_memory_stats *stats);

/* Has the helper told when this storage is written or released, if it is large enough for what may
 * be attached to it there to matter. */
void remote_watch(storage *root);

/* The caller has the channel's lock. */
void spares_free(remote_device *on);

#endif
