/* Taking a model's tensors from its file, in the form that the forward pass uses. */
#ifndef LLAMA_TENSORS_H
#define LLAMA_TENSORS_H

#include "model.h"

#include <tenon/io.h>

typedef struct source {
    const char *path;
    const tn_file *file;
    tn_device *device;
    tn_quantization quantization; /* for the matrices, unless its scheme is NONE */
    bool joins; /* the layers of a projection become one product, where they are stored alike */

    tn_device *host; /* where tensors are read, converted and joined */
    bool *used;      /* for each entry of the file */
    char prefix[48]; /* of the names that are asked for */
    bool failed;     /* then nothing more is read, so that the first error stands */
} source;

/* The caller has set the first five fields, and zeroed the rest. */
bool source_start(source *self);

/* Frees what source_start took. It gives false after any failure, and refuses a tensor that nobody
 * asked for, since the model that the file holds is then another one. */
bool source_finish(source *self);

/* Whether the file has the tensor PREFIX NAME.PART. */
bool source_has(const source *self, const char *name, const char *part);

/* NAME.weight as f32, or as a matrix in its own format. */
tn_tensor *source_vector(source *self, const char *name, int64_t length);
tn_tensor *source_matrix(source *self, const char *name, int64_t rows, int64_t columns);

/* The same vector in host memory. */
bool source_floats(source *self, const char *name, int64_t length, float *values);

/* NAME.weight, and NAME.bias if it is `biased`. */
affine source_linear(source *self, const char *name, int64_t in, int64_t out, bool biased);

typedef struct named_rows {
    const char *name;
    int64_t count;
} named_rows;

/* The same for several layers with one input. The list ends with an empty name. */
projection source_projection(source *self, const named_rows *layers, int64_t in, bool biased);

#endif
