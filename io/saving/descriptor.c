#include "saving/descriptor.h"
#include "message.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { BUFFER_BYTES = 1 << 20 };

static bool write_all(int to, const char *data, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(to, data + done, bytes - done));
        if (written <= 0) {
            errno = written ? errno : ENOSPC;
            return false;
        }
        done += (size_t)written;
    }
    return true;
}

tn_status descriptor_copy(int to, int from)
{
    char *buffer = malloc(BUFFER_BYTES);
    if (!buffer) {
        return out_of_memory();
    }
    off_t offset = 0;
    ssize_t got = 0;
    do {
        got = TEMP_FAILURE_RETRY(pread(from, buffer, BUFFER_BYTES, offset));
        offset += got;
    } while (got > 0 && write_all(to, buffer, (size_t)got));
    tn_status status = got == 0 ? TN_OK : system_failure("write the file");
    free(buffer);
    return status;
}

tn_status descriptor_sync(int descriptor)
{
    return TEMP_FAILURE_RETRY(fsync(descriptor)) == 0 || errno == EINVAL || errno == ENOSYS ||
                   errno == ENOTSUP || errno == EPERM
               ? TN_OK
               : system_failure("write the file");
}

tn_status descriptor_close(int descriptor, tn_status status)
{
    return close(descriptor) == 0 || status != TN_OK ? status : system_failure("write the file");
}
