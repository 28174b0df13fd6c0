/* Reading a model's file, and making tensors of the weights in it. */
#ifndef ONNX_FILE_READ_H
#define ONNX_FILE_READ_H

#include "base/arena.h"
#include "file/proto.h"

/* How deep graphs may lie in attributes, and calls in functions. */
#define MAX_GRAPH_DEPTH 32

/* The most memory that a model's description may take, as it is read and linked. */
#define MAX_DESCRIPTION_BYTES ((size_t)128 << 20)

/* A model, with all that its pointers lead into. Start with {0}. It may be moved. */
typedef struct model_source {
    proto_model model;
    arena memory;
    struct open_file *files; /* the model's own and those of its external data */
} model_source;

/* After a failure the source must still be closed. The message does not name the path. */
tn_status read_model_file(const char *path, model_source *out);
tn_status read_model_bytes(const void *data, size_t bytes, model_source *out);

/* Lets weights be used in place. It comes once the model is known to be sound, because a mapping
 * may take the address space that checking the model needs. */
void model_source_map(model_source *model);

/* Tensors that use a file in place keep it mapped. */
void model_source_close(model_source *model);

/* A frozen tensor of a readable proto_tensor, with each narrow int in a byte of its own. A large
 * one uses a file's memory in place where it can, or else borrows `data`. Its source must be open.
 * Several threads may load at once. */
tn_tensor *load_tensor(const proto_tensor *tensor, tn_device *device);

#endif
