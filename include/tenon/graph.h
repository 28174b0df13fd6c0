/* Recording ops into a graph, and running them again as a program.
 *
 *     tn_graph *graph = tn_graph_new(tn_tensor_device(weight));
 *     tn_tensor *x = tn_graph_input(graph, TN_SHAPE(8, 768), TN_F32);
 *     tn_status status = tn_graph_output(graph, tn_relu(tn_linear(x, weight, bias)));
 *     tn_program *program = status == TN_OK ? tn_graph_compile(graph, NULL) : NULL;
 *     tn_graph_release(graph);
 *
 *     tn_tensor *y = NULL;
 *     status = tn_program_run(program, &batch, 1, &y, 1);
 *
 * There is no mode and no current graph. An op that has a traced input computes nothing: it adds a
 * node to that input's graph, and gives traced tensors. Any other op runs at once. Any other tensor
 * that a recorded op uses is a constant, which must not be written to afterwards.
 *
 * A traced tensor is a handle like any other, and may outlive its graph. It has no values, so
 * reading it is TN_ERR_PHANTOM. One thread at a time may record a graph. No scope owns a graph or a
 * program. docs/graphs.md has the rules in full.
 */
#ifndef TENON_GRAPH_H
#define TENON_GRAPH_H

#include <tenon/precision.h>
#include <tenon/tensor.h>

TN_BEGIN_DECLS

/* The most ops that one graph may record. It may have as many inputs, and as many states. */
#define TN_MAX_GRAPH_NODES 1000000

typedef struct tn_graph tn_graph;
typedef struct tn_program tn_program;

/* An empty graph, whose ops will run on this device. */
TN_API tn_graph *tn_graph_new(tn_device *device);

/* Frees a graph (NULL too). Its programs live on. */
TN_API void tn_graph_release(tn_graph *graph);

/* A read-only traced tensor, which each run is given anew. */
TN_API tn_tensor *tn_graph_input(tn_graph *graph, tn_shape shape, tn_dtype dtype);

/* A traced tensor that stands for `tensor`. Each run reads it as it then is, and may write to it.
 * Until the graph is compiled or released, an op on an untraced handle of that storage fails on
 * this thread, because its result would be frozen into the graph. */
TN_API tn_tensor *tn_graph_state(tn_graph *graph, tn_tensor *tensor);

/* A writable traced copy of `initial`, which each run starts afresh. */
TN_API tn_tensor *tn_graph_local(tn_graph *graph, const tn_tensor *initial);

/* Makes the tensor, as it is at this point of the recording, the next output. */
TN_API TN_MUST_USE tn_status tn_graph_output(tn_graph *graph, const tn_tensor *tensor);

/* Whether it belongs to a graph. Such a tensor is a phantom too. */
TN_API bool tn_tensor_is_traced(const tn_tensor *tensor);

/* Each of these turns off one part of compiling, which helps to find a fault. */
typedef enum tn_compile_flag {
    TN_COMPILE_DEFAULT = 0,
    TN_COMPILE_NO_REWRITES = 1, /* no op is raised, and nothing is folded into weights */
    TN_COMPILE_NO_GROUPS = 2,  /* the plugin is offered nothing, so each op runs as in eager code */
    TN_COMPILE_NO_CAPTURE = 4, /* the program is not replayed as a device graph */
    TN_COMPILE_NO_CACHE = 8    /* compiled groups are neither read from disk nor written there */
} tn_compile_flag;

typedef struct tn_compile_options {
    uint32_t size;
    uint32_t flags; /* tn_compile_flag bits */
} tn_compile_options;

/* Ends the recording, and makes a program of it. `options` may be NULL. A graph may be compiled
 * more than once. The caller releases the program. */
TN_API tn_program *tn_graph_compile(tn_graph *graph, const tn_compile_options *options);

/* Frees a program (NULL too), which no thread may be running. */
TN_API void tn_program_release(tn_program *program);

/* Runs the program, and writes new handles to `outputs`, which has room for `capacity`. After a
 * failure all of them are NULL. Inputs and outputs go in the order of their declaration, and an
 * input may be any view of the declared shape, dtype and device.
 *
 * Several threads may run one program at once, unless it writes state. A run that is refused
 * changes no state. One that fails midway leaves the state that it writes unspecified. */
TN_API TN_MUST_USE tn_status tn_program_run(tn_program *program, const tn_tensor *const *inputs,
                                            int32_t input_count, tn_tensor **outputs,
                                            int32_t capacity);

/* Runs the program, and writes its results through the caller's tensors. Each must be writable,
 * have the device, dtype and shape of its result, and overlap neither another of them, nor a
 * constant, nor state that the program writes. It may overlap an input, which then acts as if it
 * was read first. */
TN_API TN_MUST_USE tn_status tn_program_run_into(tn_program *program,
                                                 const tn_tensor *const *inputs,
                                                 int32_t input_count, tn_tensor *const *outputs,
                                                 int32_t output_count);

/* What compiling made of a graph. The caller sets `size`. */
typedef struct tn_program_info {
    uint32_t size;
    int32_t input_count, output_count;
    int32_t recorded_nodes;     /* before the passes */
    int32_t nodes;              /* after them */
    int32_t steps;              /* the calls that one run makes: groups, kernels and copies */
    int32_t groups;             /* that the plugin compiled */
    int32_t grouped_nodes;      /* in those groups */
    int32_t cached_groups;      /* that were loaded from disk */
    int32_t host_nodes;         /* that fall back to the host backend */
    uint64_t working_bytes;     /* that it keeps for each thread that runs it at the same time */
    uint64_t device_graph_runs; /* how many runs so far were one launch of a device graph */
    tn_precision precision;     /* the highest level that one of its steps needs */
} tn_program_info;

TN_API TN_MUST_USE tn_status tn_program_describe(const tn_program *program, tn_program_info *info);

/* The program's steps, who runs each, and its memory: as text, and in Graphviz's language. The
 * caller calls free() on the result. */
TN_API char *tn_program_to_string(const tn_program *program);
TN_API char *tn_program_to_dot(const tn_program *program);

TN_END_DECLS
#endif
