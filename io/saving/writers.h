/* Each checks that its format can hold the tensors, and then begins and fills the draft. A failure
 * does not name the path. */
#ifndef IO_WRITERS_H
#define IO_WRITERS_H

#include "saving/draft.h"

#include <tenon/io.h>

typedef struct contents {
    const tn_named_tensor *tensors;
    int64_t count;
    const tn_metadata *metadata;
    int64_t metadata_count;
} contents;

tn_status npy_write(draft *file, const char *path, const tn_tensor *tensor);
tn_status safetensors_write(draft *file, const char *path, const contents *what);

#endif
