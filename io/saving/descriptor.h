/* Writing to file descriptors. Each failure is recorded as "cannot write the file". */
#ifndef IO_DESCRIPTOR_H
#define IO_DESCRIPTOR_H

#include <tenon/status.h>

/* Writes all of the regular file `from`, from its start. */
tn_status descriptor_copy(int to, int from);

/* Puts the bytes on the disk, unless the file system has no way to ask for that. */
tn_status descriptor_sync(int descriptor);

/* Closes it, and returns `status` if that is a failure, or else the status of closing. */
tn_status descriptor_close(int descriptor, tn_status status);

#endif
