/* Moving ranges of bytes to, from and between devices. */
#ifndef CORE_TRANSFER_H
#define CORE_TRANSFER_H

#include <tenon/status.h>

/* The most host memory that one transfer stages at a time. */
#define STAGING_BYTES ((size_t)8 << 20)

/* A place in a buffer of a device. */
typedef struct device_address {
    tn_device *device;
    void *buffer;
    size_t offset;
} device_address;

tn_status transfer_upload(device_address to, const void *from, size_t bytes);
tn_status transfer_download(void *to, device_address from, size_t bytes);

/* Between ranges that do not overlap: by the plugin's own copy, else through the host. */
tn_status transfer_copy(device_address to, device_address from, size_t bytes);

/* Host memory for `bytes` or STAGING_BYTES, whichever is less, or NULL. The caller frees it. */
void *staging_new(size_t bytes);

#endif
