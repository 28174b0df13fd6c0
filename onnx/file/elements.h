/* A tensor's elements as a file stores them. */
#ifndef ONNX_FILE_ELEMENTS_H
#define ONNX_FILE_ELEMENTS_H

#include "file/proto.h"
#include "file/wire.h"

typedef struct stored_elements {
    origin from;
    span range;
    bool as_numbers; /* `range` is the tensor's whole message, and not the bytes of its elements */
} stored_elements;

/* The field of a tensor's message that lists the elements of some type as numbers. */
typedef struct number_field {
    uint32_t number;
    encoding written_as;
    const char *name;
} number_field;

number_field number_field_of(onnx_type type);

/* For a tensor whose dims have been checked. */
size_t element_count(const proto_tensor *tensor);

/* How many numbers list its elements. */
size_t number_count(const proto_tensor *tensor);

/* Writes the `bytes` of a readable tensor to `out`. */
tn_status read_elements(const proto_tensor *tensor, void *out);

#endif
