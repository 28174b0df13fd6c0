/* A model as it is written: the messages of ONNX's format that Tenon uses, with values still going
 * by name. The file's reader makes one, and so does the provider from ONNX Runtime's graph.
 *
 * Everything lies in one arena. No string is NULL: one that is absent is "". The standard domain is
 * always "", never "ai.onnx". */
#ifndef ONNX_FILE_PROTO_H
#define ONNX_FILE_PROTO_H

#include "base/types.h"

/* A tensor's elements are little-endian and row-major, and those narrower than a byte are packed
 * low bits first. `bytes` is exactly what the dims and the type need. They may lie at any address.
 * Unless proto_tensor_is_readable, the tensor has none. Those of more than SMALL_TENSOR_BYTES may
 * still be in the model's files, and then only load_tensor reaches them. */
#define SMALL_TENSOR_BYTES 1024

typedef struct proto_tensor {
    const char *name;
    onnx_type type;
    int32_t rank; /* may be past TN_MAX_RANK */
    const int64_t *dims;
    const void *data; /* NULL if it is `stored` */
    size_t bytes;
    const struct stored_elements *stored;
    bool sparse; /* it is stored as indices and values */
    bool lent;   /* `data` lasts only while the model opens, so load_tensor copies it */
} proto_tensor;

static inline bool proto_tensor_is_readable(const proto_tensor *tensor)
{
    return onnx_type_dtype(tensor->type) != TN_DTYPE_NONE && tensor->rank <= TN_MAX_RANK &&
           !tensor->sparse;
}

/* What a graph declares of a value. */
typedef enum proto_form {
    FORM_UNDECLARED,
    FORM_TENSOR,
    FORM_SEQUENCE,
    FORM_OPTIONAL,
    FORM_MAP,
    FORM_SPARSE_TENSOR,
    FORM_OPAQUE
} proto_form;

typedef struct proto_port {
    const char *name;
    proto_form form;
    onnx_type type;               /* of a tensor, or of the tensors in a sequence or an optional */
    int32_t rank;                 /* -1 if it has no shape; may be past TN_MAX_RANK */
    const int64_t *dims;          /* -1 for one that is not fixed */
    const char *const *dim_names; /* "" for one without a name */
} proto_port;

/* These have the format's own numbers. */
typedef enum attribute_type {
    ATTRIBUTE_UNDEFINED = 0,
    ATTRIBUTE_FLOAT = 1,
    ATTRIBUTE_INT = 2,
    ATTRIBUTE_STRING = 3,
    ATTRIBUTE_TENSOR = 4,
    ATTRIBUTE_GRAPH = 5,
    ATTRIBUTE_FLOATS = 6,
    ATTRIBUTE_INTS = 7,
    ATTRIBUTE_STRINGS = 8,
    ATTRIBUTE_TENSORS = 9,
    ATTRIBUTE_GRAPHS = 10,
    ATTRIBUTE_SPARSE_TENSOR = 11,
    ATTRIBUTE_SPARSE_TENSORS = 12,
    ATTRIBUTE_TYPE_PROTO = 13,
    ATTRIBUTE_TYPE_PROTOS = 14
} attribute_type;

/* One number or string is a list of one. The types from ATTRIBUTE_TENSORS on have no value here. */
typedef struct proto_attribute {
    const char *name;
    const char *reference; /* in a function's body, the name of the caller's attribute */
    attribute_type type;
    int32_t count;
    union {
        const float *floats;
        const int64_t *ints;
        const char *const *strings;
        const proto_tensor *tensor;
        const struct proto_graph *graph;
    };
} proto_attribute;

typedef struct proto_node {
    const char *name, *domain, *op, *overload;
    const char *const *inputs, *const *outputs; /* "" for one that is left out */
    const proto_attribute *attributes;
    int32_t input_count, output_count, attribute_count;
    int64_t opset; /* if not 0, this node's own, in place of the model's for its domain */
} proto_node;

typedef struct proto_graph {
    const proto_node *nodes; /* in any order */
    const proto_port *inputs, *outputs;
    const proto_tensor *initializers;
    int32_t node_count, input_count, output_count, initializer_count;
} proto_graph;

typedef struct proto_opset {
    const char *domain;
    int64_t version;
} proto_opset;

/* Its body's ports have only names, and it has no initializers. */
typedef struct proto_function {
    const char *domain, *name, *overload;
    proto_graph body;
    const proto_attribute *defaults;
    const proto_opset *opsets;
    int32_t default_count, opset_count;
} proto_function;

typedef struct proto_model {
    int64_t ir_version;
    const char *producer, *producer_version;
    proto_graph graph;
    const proto_opset *opsets;
    const proto_function *functions;
    const tn_metadata *metadata;
    int32_t opset_count, function_count, metadata_count;
} proto_model;

#endif
