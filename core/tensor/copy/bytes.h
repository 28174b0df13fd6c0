/* Copying all of a tensor's elements to and from a program's memory, with every check. */
#ifndef CORE_BYTES_H
#define CORE_BYTES_H

#include <tenon/status.h>

/* tn_to_bytes and tn_assign_bytes, for a caller with a name of its own. */
tn_status tensor_read_bytes(const tn_tensor *tensor, void *out, size_t bytes);
tn_status tensor_write_bytes(tn_tensor *tensor, const void *data, size_t bytes);

/* TN_ERR_READ_ONLY unless the host may write to it. */
tn_status tensor_check_assignable(const tn_tensor *tensor);

#endif
