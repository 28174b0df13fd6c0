/* Taking subgraphs: an optional part of the plugin ABI, since 1.1. Read <tenon/plugin.h> first.
 *
 * When a program is compiled, the core offers its graph to the plugin. The plugin claims groups of
 * nodes, compiles each group, and later runs it as it would a kernel. Inside a group, layout and
 * fusion are the plugin's own business. This backend takes every f32 add and mul:
 *
 *     static tn_dtype_set dtypes(const tn_context *at, tn_op op)
 *     {
 *         return op == TN_OP_ADD || op == TN_OP_MUL ? TN_DTYPE_BIT(TN_F32) : 0;
 *     }
 *
 *     static tn_status compile(const tn_context *at, const tn_subgraph *group, void **compiled)
 *     {
 *         acme_model *model = acme_new(group->value_count);
 *         for (int32_t i = 0; i < group->node_count; i++) {
 *             const tn_node *node = group->nodes[i];
 *             acme_append(model, node->op, node->inputs[0], node->inputs[1], node->outputs[0]);
 *         }
 *         *compiled = model;
 *         return TN_OK;
 *     }
 *
 *     static tn_status run(const tn_call *call)
 *     {
 *         return acme_launch(call->data, call->inputs, call->outputs);
 *     }
 *
 *     static const tn_graph_backend graphs = {
 *         .size = sizeof graphs, .abi_minor = 1,
 *         .dtypes = dtypes, .compile = compile, .run = run, .release = release,
 *     };
 *
 * Its tn_plugin then has `.graphs = &graphs`. It needs no kernels: an eager op for which it has
 * none comes as a graph of one node. A node that it does not claim goes to a kernel if there is
 * one. If not, it is offered again as its composition, and failing that it falls back to the host
 * backend.
 *
 * Values  A value is a row-major block of memory, and a node reads and writes views of values. So
 *         reshape, transpose, slice and the other views are not nodes. Every copy and every fill is
 *         a node of the op assign.
 * Order   A group must act as if its nodes ran one after another, in their order. That matters for
 *         a value that is `in_place`. It may keep more precision between its nodes than their
 *         dtypes have.
 * Threads Any thread may call any function of the table, and several may at once, also with one
 *         device. The exceptions are stated below.
 * Growth  As in <tenon/plugin.h>. Lists hold pointers to structs, so that the structs can grow.
 */
#ifndef TENON_PLUGIN_GRAPH_H
#define TENON_PLUGIN_GRAPH_H

#include <tenon/plugin.h>

TN_BEGIN_DECLS

/* Where a value comes from, and who needs it, as seen from the subgraph that lists it. */
typedef enum tn_value_role {
    TN_VALUE_NONE = 0,
    TN_VALUE_INPUT = 1,    /* It is made outside, and may differ from run to run. */
    TN_VALUE_CONSTANT = 2, /* It is the same in every run, and may be read while compiling. */
    TN_VALUE_STATE = 3,    /* It lasts from run to run, and may change between two of them. */
    TN_VALUE_OUTPUT = 4,   /* It is made here, and is needed outside. */
    TN_VALUE_INTERNAL = 5  /* It is made here, and only here is it needed. It has no buffer. */
} tn_value_role;

typedef struct tn_value {
    uint32_t size;
    tn_value_role role;
    /* Its dtype and dims. The rank may be 0. Only a constant has a buffer and an offset. */
    const tn_operand *layout;
    /* Some node of this subgraph writes a part of it, or writes over what it held before. Without
     * this, one node writes all of an output or an internal value, and none writes the others. */
    bool in_place;
    int32_t producer;   /* the first node of this subgraph that writes it, or -1 */
    int32_t read_count; /* how many inputs of this subgraph's nodes are views of it */
} tn_value;

/* What a view has in place of a value if it is a scalar. */
#define TN_NO_VALUE (-1)

/* One operand of a node. */
typedef struct tn_view {
    uint32_t size;
    int32_t value; /* its place in the subgraph's values, or TN_NO_VALUE */
    /* The op's true shape, before any broadcast. Its offset and strides count elements from the
     * start of the value, whose dtype it has if the node is offered. It has no buffer, and is never
     * empty. A scalar has rank 0 and an immediate, which is f32 beside f16 and bf16 except in an
     * assign. */
    const tn_operand *layout;
    bool whole; /* it is all of the value in row-major order, though perhaps in another shape */
} tn_view;

/* One op. Its inputs are those of its row in TN_OP_TABLE, and broadcast as they do in
 * <tenon/ops.h>. Indices are i64, and are wrapped and checked as a kernel would. There are three
 * exceptions:
 *
 *   - A scalar form, such as mul_scalar, is the binary op with a scalar as one of its inputs.
 *   - An op that writes in place, such as assign, has its destination as its output, and not among
 *     its inputs. That output may be any view, and overlaps no input. Other outputs are whole.
 *   - A quantized operand is two, its bytes and then its scales, with attrs->scheme and
 *     attrs->block, as <tenon/kernel.h> describes. */
typedef struct tn_node {
    uint32_t size;
    tn_op op;         /* TN_OP_NONE for a custom op */
    const char *name; /* of the op */
    bool offered;     /* only such a node may be claimed; the others show what depends on what */
    tn_dtype dtype;   /* of the data, as in tn_kernel; TN_QFLOAT beside a quantized input */
    int32_t input_count, output_count;
    /* An optional input that is absent is NULL. So is an empty one, whose node is not offered. */
    const tn_view *const *inputs;
    /* An empty output is left out, and its node is not offered either. At least one remains. */
    const tn_view *const *outputs;
    const tn_attrs *attrs;
    int32_t axis;          /* for an op that has this attribute; never negative */
    uint32_t reduced_axes; /* for a reduction, bit N says that it is over axis N of the input */
    /* The earlier nodes that must have run: those that wrote what it reads or writes, and those
     * that read what it overwrites. One may be named twice. */
    int32_t after_count;
    const int32_t *after;
} tn_node;

/* A whole graph that is on offer, or one group. It is borrowed until the function that was given it
 * returns. The nodes are in an order in which they can run.
 *
 * In a group, the first `input_count` values are its inputs, constants and state, and each run gets
 * them as call->inputs. It writes to those that are `in_place`. The next `output_count` are its
 * outputs, which are call->outputs. The rest are internal. In an offer both counts are 0. */
typedef struct tn_subgraph {
    uint32_t size;
    int32_t node_count, value_count;
    int32_t input_count, output_count;
    const tn_node *const *nodes;
    const tn_value *const *values;
    /* It is the one node of an eager op. It then has no constants, but unlike a program's inputs
     * its own may have known contents, so a weight is worth packing (<tenon/plugin_contents.h>). */
    bool is_eager;
} tn_subgraph;

/* The most nodes that `fuses` is asked about. */
#define TN_MAX_FUSED_NODES 64

/* A plugin's wishes, from which the core makes groups that are sure to be convex. The core calls
 * both functions on the calling thread, before claim_by_rule returns. */
typedef struct tn_claim_rule {
    uint32_t size;
    /* Whether it wants this node, which is offered. Without the function it wants them all. */
    bool (*takes)(void *context, const tn_subgraph *offer, int32_t node);
    /* Whether these nodes, which are wanted, connected and in rising order, may be one group.
     * Groups grow a node or a group at a time. Without the function they are as few and as large as
     * can be, which suits a device whose launches are slow. */
    bool (*fuses)(void *context, const tn_subgraph *offer, const int32_t *nodes, int32_t count);
    void *context; /* for both functions */
} tn_claim_rule;

/* host->graphs. From tn_graph_backend.claim, on the thread that the core called, call the first any
 * number of times, or else the second once. `offer` is the very pointer that `claim` was given. */
typedef struct tn_graph_services {
    uint32_t size;

    /* Claims these offered nodes as one group. No node may be claimed twice. The group must be
     * convex: no path through `after` leaves it and comes back, not even by way of another group.
     * A claim that breaks these rules fails the compilation with TN_ERR_PLUGIN. */
    tn_status (*claim)(const tn_subgraph *offer, const int32_t *nodes, int32_t count);

    /* Claims groups by a rule. */
    tn_status (*claim_by_rule)(const tn_subgraph *offer, const tn_claim_rule *rule);
} tn_graph_services;

typedef enum tn_graph_flag {
    TN_GRAPH_NONE = 0,
    /* It takes any view as an input. Without this flag the core first copies by assign nodes, so
     * that the inputs of every other node are whole. */
    TN_GRAPH_STRIDED = 1,
    /* It takes f32 nodes with 16-bit weights, as TN_KERNEL_HALF_WEIGHTS describes. Without this
     * flag it is offered their casts to f32, and then the op. */
    TN_GRAPH_HALF_WEIGHTS = 2
} tn_graph_flag;

/* Copies the next bytes of what is being saved. Call it only inside `save`, from one thread at a
 * time. If it fails, return its status. */
typedef tn_status (*tn_write_fn)(void *sink, const void *bytes, size_t count);

/* Calls a program's kernels and groups, each with `capturing` as its context. Call it only inside
 * `capture`, on the thread that the core called. */
typedef tn_status (*tn_work_fn)(void *work, const tn_context *capturing);

/* tn_plugin.graphs. The host copies the table. It has three parts. Each part is either filled in
 * or left out as a whole, apart from the functions that are marked as optional. Part 2 needs
 * part 1. */
typedef struct tn_graph_backend {
    uint32_t size;
    uint32_t abi_minor; /* as in tn_kernel: no op or attribute that came later is offered */
    uint32_t flags;     /* tn_graph_flag bits */

    /* Part 1: groups.
     *
     * The dtypes of data on which it may want an op, as in tn_kernel. Only such nodes are offered.
     * For a cast the result must be in the set too, and for an INT8 op input 1, unless there is a
     * function `to_dtypes`. It is asked when a device opens, and TN_OP_NONE stands for the
     * backend's custom ops. */
    tn_dtype_set (*dtypes)(const tn_context *at, tn_op op);

    /* Optional. For a cast from this dtype, the dtypes of the results that it takes; for an INT8
     * op, those of input 1. It is asked when a device opens. */
    tn_dtype_set (*to_dtypes)(const tn_context *at, tn_op op, tn_dtype dtype);

    /* Optional. The level that its groups need for nodes of this op and dtype, as in tn_kernel.
     * Below that level such nodes are not offered, and a group needs the highest level of its
     * nodes. It is asked when a device opens. A plugin that has a faster mode answers by
     * at->precision, and compiles accordingly. */
    tn_precision (*precision)(const tn_context *at, tn_op op, tn_dtype dtype);

    /* Optional. Claims groups through host->graphs, and does nothing else: the graph may be offered
     * several times, and only the last claims count. It may claim none, and TN_DECLINED means the
     * same as TN_OK. Without this function, all that is offered is claimed. */
    tn_status (*claim)(const tn_context *at, const tn_subgraph *offer);

    /* Compiles one group, and sets `*compiled` to an object of the plugin's own. On TN_DECLINED
     * each of the group's nodes runs as it would in eager code. The core has waited for the work
     * that makes the constants, whose buffers stay where they are until `release`. */
    tn_status (*compile)(const tn_context *at, const tn_subgraph *group, void **compiled);

    /* Runs a group, or puts it on the stream, with `compiled` as call->data. Each operand is a
     * whole value, at any offset of its buffer. What it writes overlaps no other operand. It may
     * use host->scratch, may be called by several threads at once, and must not decline. */
    tn_kernel_fn run;

    /* Frees what `compile` or `load` made. The core has synced, and no thread is running it. */
    void (*release)(const tn_context *at, void *compiled);

    /* Part 2: a cache on disk. The core makes the key, of the group, the contents of its constants,
     * the plugin's library and config keys, the device's model and the text from `driver`. That
     * text names all else that compiled code depends on, such as the driver's version, and lasts as
     * long as the device. If it is NULL, nothing is loaded or saved. */
    const char *(*driver)(const tn_context *at);

    /* Passes a group's code to `write`, in any number of pieces, before the group first runs. It
     * may return TN_DECLINED for a group that is not worth keeping. */
    tn_status (*save)(const tn_context *at, void *compiled, tn_write_fn write, void *sink);

    /* Is given exactly what `save` wrote for an equal group, in bytes that last until it returns.
     * The constants are equal, but may lie elsewhere. If it declines or fails, the core compiles.
     */
    tn_status (*load)(const tn_context *at, const tn_subgraph *group, const void *bytes,
                      size_t count, void **compiled);

    /* Part 3: device graphs, such as CUDA's.
     *
     * Calls `function` once, with a context whose stream records work without doing it, and gives
     * what was recorded. Other threads may use at->stream meanwhile. The core has run the same
     * calls once before, and allocates and syncs nothing inside `function`. The buffers of those
     * calls, scratch included, stay where they are until `release_capture`. On TN_DECLINED, from
     * `capture` or from a kernel inside it, the program goes on calling its kernels one by one. */
    tn_status (*capture)(const tn_context *at, tn_work_fn function, void *work, void **captured);

    /* Puts all that was recorded on the stream. One thread at a time replays one capture. */
    tn_status (*replay)(const tn_context *at, void *captured);

    /* Frees what `capture` made. The core has synced. */
    void (*release_capture)(const tn_context *at, void *captured);
} tn_graph_backend;

TN_END_DECLS
#endif
