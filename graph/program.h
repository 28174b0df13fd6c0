/* A compiled graph: a list of steps, and a plan of the memory that they use. A program does not
 * change once it is compiled. What a run changes is in a workspace (run/workspace.h). */
#ifndef GRAPH_PROGRAM_H
#define GRAPH_PROGRAM_H

#include "graph/ir/extents.h"
#include "graph/ir/graph.h"
#include "graph/plugin/compiled.h"

typedef enum step_kind {
    STEP_KERNEL, /* one call of a kernel; if that declines, its node runs as an eager op */
    STEP_COPY,   /* a copy or a fill, by a kernel if it has a function */
    STEP_GROUP,  /* nodes that the plugin compiled */
    STEP_EAGER,  /* a node that runs as an eager op, since no one call is sure to serve it */
    STEP_HOST    /* nodes that fall back, as a program on the host backend */
} step_kind;

typedef struct program_step {
    step_kind kind;
    int32_t first_node, node_count; /* in the program's graph */

    /* The call. A group's and a host program's views are whole values. */
    tn_op op;
    tn_kernel_fn function;
    const void *data;
    const tn_attrs *attrs;
    int32_t input_count, output_count;
    tn_view *views;
    storage **constants; /* of those that it reads */
    int32_t constant_count;

    compiled_group group;
    tn_program *host;
} program_step;

/* A tensor from outside that the program keeps, and for a constant its version. */
typedef struct kept_tensor {
    tn_tensor *tensor;
    uint64_t version;
} kept_tensor;

typedef LIST(kept_tensor) kept_tensors;

enum { NO_BUFFER = -1 };

struct tn_program {
    tn_graph *graph; /* after the passes, with its nodes in the order of the steps */
    tn_device *given_device;
    uint32_t flags; /* tn_compile_flag bits */
    bool has_layers;
    int32_t recorded_nodes;
    LIST(program_step) steps;

    kept_tensors constants;     /* whose versions each run checks, even if they were folded */
    kept_tensors written_state; /* which nothing else may overlap */
    kept_tensors read_afresh;   /* other state, and constants of unknown contents */
    bool *writes_input;         /* for each input; only a host program does */
    extent_list written_extents, read_extents; /* of written_state, and of read_afresh */

    int32_t *buffer_of; /* for each value that is temporary and that a step touches */
    LIST(size_t) buffer_bytes;

    _Atomic(struct workspace *) workspaces;
    _Atomic uint64_t device_graph_runs;
    atomic_bool is_running; /* kept only if it has effects */
};

/* Compiles a graph that nothing else uses, and takes it over even if it fails. NULL on failure. */
tn_program *program_compile(tn_graph *graph, uint32_t flags);

static inline graph_node *const *step_nodes(const tn_program *program, const program_step *step)
{
    return program->graph->nodes.items + step->first_node;
}

/* The highest precision level that the step needs. */
tn_precision step_precision(const tn_program *program, const program_step *step);

static inline int32_t step_view_count(const program_step *step)
{
    return step->input_count + step->output_count;
}

#endif
