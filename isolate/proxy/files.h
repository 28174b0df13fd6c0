/* Files that a helper maps for itself, so that their tensors are neither copied to it nor resident
 * beside their packed forms. */
#ifndef ISOLATE_FILES_H
#define ISOLATE_FILES_H

#include "isolate/proxy/remote.h"

/* The hooks of isolation.h. */
tn_status remote_map_file(tn_device *device, int descriptor, uint64_t offset, size_t bytes,
                          void **buffer);
tn_status remote_leave_file(const char *path);

#endif
