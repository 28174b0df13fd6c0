/* The index of a sharded safetensors model is JSON that says which file holds each tensor:
 *
 *     {"metadata": {"total_size": 8}, "weight_map": {"w": "model-00001-of-00002.safetensors"}}
 */
#ifndef IO_SHARDS_H
#define IO_SHARDS_H

#include "file.h"

/* Opens the shards that the file names, and adds their tensors and metadata to it. If the file is
 * no index, the result is TN_DECLINED and no error is recorded. `start` is its first bytes. */
tn_status shards_read_index(tn_file *file, const char *start, size_t bytes);

#endif
