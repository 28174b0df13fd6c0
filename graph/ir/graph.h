/* A graph: values, and a list of nodes that read and write views of them.
 *
 * A value is a row-major block of memory. Most nodes make their outputs, but some write into a
 * value that exists, so the order of the list matters. Views are not nodes, and every copy and fill
 * is a node of the op assign. <tenon/plugin_graph.h> shows plugins the same picture.
 */
#ifndef GRAPH_GRAPH_H
#define GRAPH_GRAPH_H

#include "base/arena.h"
#include "graph/ir/containers.h"
#include "ops/effect.h"

#include <tenon/graph.h>
#include <tenon/plugin_graph.h>
#include <tenon/quantize.h>

typedef enum value_kind {
    VALUE_TEMPORARY,
    VALUE_OUTPUT,
    VALUE_INPUT,
    VALUE_STATE,
    VALUE_CONSTANT,
    VALUE_VOLATILE /* a constant whose contents are unknown, so that each run reads it afresh */
} value_kind;

typedef struct graph_value {
    value_kind kind;
    bool narrowed;            /* it is an input that a program sees as f32 */
    const tn_operand *layout; /* row-major, without a buffer */

    /* For state and constants. The value is all the memory that the tensor's view spans. */
    tn_tensor *tensor;
    size_t start;     /* in bytes, in the tensor's buffer */
    uint64_t version; /* of a constant, when it was first used */
} graph_value;

typedef struct graph_node {
    tn_op op;       /* NONE for a custom op */
    tn_dtype dtype; /* of the data, as in op_request */
    const custom_op *custom;
    const op_args *args; /* NULL if it has no attributes */
    int64_t row_length;  /* of its quantized input, which is two views, if `dtype` is TN_QFLOAT */
    bool in_place;       /* its one output is a view of a value that exists */
    bool is_irregular;   /* it has an empty operand, or indices that no kernel takes as they are */
    /* It is an effect with an empty result. Plugins expect every node to have an output with
     * elements, so it has one byte that nothing writes or reads. */
    bool has_token;
    int32_t input_count, output_count;
    tn_view views[]; /* the inputs and then the outputs; an absent one has no layout and no value */
} graph_node;

/* A quantized output is two values. */
typedef struct graph_output {
    int32_t value, scales;
    tn_quantization format;
    int64_t row_length;
    bool narrowed;
} graph_output;

typedef LIST(graph_node *) node_list;

struct tn_graph {
    recorder recorder; /* traced tensors keep the struct alive, but not what it points to */
    tn_device *device; /* a plain one */
    tn_device *given_device;
    const char *_Atomic ended; /* why it records no more, or NULL */
    bool rounds_to_half; /* it has f32 that is narrowed, or ops that were composed in f16 or bf16 */
    int32_t recorded_ops, most_ops, state_count;

    LIST(graph_value) values;
    node_list nodes;
    node_list effects; /* those of the nodes that have one, in the order that they keep */
    LIST(int32_t) inputs;
    LIST(graph_output) outputs;
    LIST(struct declaration *) declarations;

    arena memory;
    LIST(const tn_operand *) layouts; /* each is kept once, so equal ones have one address */
    hash_table layout_table, constant_table;
};

/* An empty graph, whose recorder has no functions yet. NULL on failure. */
tn_graph *graph_new(tn_device *device);

/* Stops the recording, for a reason that completes "its graph was ...". */
void graph_end(tn_graph *self, const char *reason);

/* Frees all that it holds, and gives up the caller's reference. Takes NULL too. */
void graph_release(tn_graph *self);

/* Adds a value without a tensor, and gives its number or else TN_NO_VALUE. */
int32_t graph_add_value(tn_graph *self, value_kind kind, tn_dtype dtype, int32_t rank,
                        const int64_t *dims);

/* Sets a view of a value, or of an immediate with TN_NO_VALUE. */
tn_status graph_view(tn_graph *self, int32_t value, const tn_operand *layout, tn_view *view);

/* A view of all of a value, in its own shape. */
tn_view graph_whole_view(const tn_graph *self, int32_t value);

/* A node of this graph whose views are all absent, and which is not in the list yet. `args` may be
 * NULL, and is copied. NULL on failure. */
graph_node *graph_new_node(tn_graph *self, tn_op op, const op_args *args, int32_t input_count,
                           int32_t output_count);

/* Appends a node that copies `from`, broadcast, to `to`. */
tn_status graph_add_copy(tn_graph *self, tn_view to, tn_view from, bool in_place);

/* Appends a node that has all of its fields. One with an effect gets a memo of its own, and keeps
 * the effect's owner alive. */
tn_status graph_append(tn_graph *self, graph_node *node);

/* Appends a copy of another graph's node, with the same numbers of values. NULL on failure. */
graph_node *graph_import_node(tn_graph *self, const graph_node *node);

/* Fills an empty graph with another's values, nodes, inputs and outputs. */
tn_status graph_import(tn_graph *self, const tn_graph *other);

static inline tn_view *node_outputs(const graph_node *node)
{
    return (tn_view *)node->views + node->input_count;
}

static inline int32_t node_view_count(const graph_node *node)
{
    return node->input_count + node->output_count;
}

static inline const char *node_name(const graph_node *node)
{
    return node->custom ? node->custom->spec.name : op_table[node->op].name;
}

static inline const tn_attrs *node_attrs(const graph_node *node)
{
    return node->args ? &node->args->attrs : &no_attrs;
}

/* The attributes that the node's op declares, up to a NULL. */
static inline const op_attribute *const *node_attributes(const graph_node *node)
{
    return node->custom ? node->custom->attribute_list : op_table[node->op].attributes;
}

static inline bool view_is_scalar(const tn_view *view)
{
    return view->layout && view->layout->immediate;
}

tn_scalar view_scalar(const tn_view *view);

static inline size_t layout_bytes(const tn_operand *layout)
{
    return tn_dtype_bytes(layout->dtype, layout->count);
}

#endif
