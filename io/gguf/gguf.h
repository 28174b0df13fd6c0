/* Reading GGUF files. */
#ifndef IO_GGUF_GGUF_H
#define IO_GGUF_GGUF_H

#include "file.h"

#define GGUF_MAGIC "GGUF"

/* Reads this one file, even if it is a part of a split one. A failure does not name the path. */
tn_status gguf_read_header(tn_file *file);

/* If the file is the first part of a split one, opens the others and adds their tensors. */
tn_status gguf_join_parts(tn_file *file);

/* A new quantized tensor with the elements of an entry of a block type. */
tn_tensor *gguf_convert(const source *file, const entry *stored, tn_device *device);

#endif
