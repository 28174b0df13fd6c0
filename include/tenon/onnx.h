/* libtenon-onnx: running ONNX models on any device.
 *
 *     tn_device *device = tn_runtime_device(tn_runtime_default(), NULL); // the config's choice
 *     tn_onnx_model *model = tn_onnx_open("model.onnx", device, NULL);
 *     const tn_named_tensor input = {"pixels", image};
 *     tn_tensor *logits = NULL;
 *     tn_status status = tn_onnx_run(model, &input, 1, &logits, 1, NULL);
 *     tn_onnx_close(model);
 *
 * A file that the system refuses is TN_ERR_IO, and a malformed one TN_ERR_FORMAT. docs/onnx.md has
 * the ops, the limits, and when a model runs as a program. This header includes <tenon/io.h> for
 * its types; a program that calls the functions there links libtenon-io too.
 */
#ifndef TENON_ONNX_H
#define TENON_ONNX_H

#include <tenon/io.h>

TN_BEGIN_DECLS

/* An open model. No scope owns it, and its strings last until it is closed. */
typedef struct tn_onnx_model tn_onnx_model;

/* A model keeps this many programs, each for one set of input shapes. With TN_ONNX_NO_PROGRAMS it
 * compiles none, and every run is eager. */
#define TN_ONNX_DEFAULT_PROGRAMS 16
#define TN_ONNX_NO_PROGRAMS (-1)

/* A field that is 0 has its default. */
typedef struct tn_onnx_options {
    uint32_t size;
    int32_t max_programs;   /* that the model keeps, or TN_ONNX_NO_PROGRAMS */
    uint32_t compile_flags; /* tn_compile_flag bits */
} tn_onnx_options;

/* Reads a model and makes it ready to run on a device. `options` may be NULL. A model with an op,
 * an attribute or a type that Tenon lacks is TN_ERR_UNSUPPORTED_OP, and the message names them all.
 *
 * Weights are used from the mapped file where they can be. Until the model is closed its files may
 * be replaced or removed, but must not be cut short or written to in any other way. */
TN_API tn_onnx_model *tn_onnx_open(const char *path, tn_device *device,
                                   const tn_onnx_options *options);

/* The same for a model in memory, which is borrowed until the model is closed and must not change.
 * Such a model cannot have external data. */
TN_API tn_onnx_model *tn_onnx_open_bytes(const void *data, size_t bytes, tn_device *device,
                                         const tn_onnx_options *options);

/* Reads a model only to describe it. That needs no device and loads no weight, and succeeds for a
 * model that has what Tenon lacks. The result cannot be run. */
TN_API tn_onnx_model *tn_onnx_inspect(const char *path);

/* Closes a model (NULL too), which no thread may be running. Its results stay valid. */
TN_API void tn_onnx_close(tn_onnx_model *model);

typedef struct tn_onnx_info {
    uint32_t size; /* set by the caller */
    int32_t input_count, output_count, op_count, lack_count, metadata_count;
    int64_t ir_version;
    int64_t opset; /* of the standard domain, or 0 if the model does not use it */
    const char *producer, *producer_version;
    uint64_t weight_bytes; /* of all its initializers, as they are stored */
    /* These count what has happened so far. */
    uint64_t programs_compiled, program_runs, eager_runs;
} tn_onnx_info;

TN_API TN_MUST_USE tn_status tn_onnx_describe(const tn_onnx_model *model, tn_onnx_info *info);

/* An input or an output, as the model declares it. An output's real shape may differ. */
typedef struct tn_onnx_port {
    uint32_t size;  /* set by the caller */
    tn_dtype dtype; /* TN_DTYPE_NONE if it is no tensor of a dtype that Tenon has */
    const char *name;
    const char *type;             /* such as "f32", "string" or "sequence"; "" if it has none */
    int32_t rank;                 /* -1 if any will do */
    const int64_t *dims;          /* -1 for one that is not fixed */
    const char *const *dim_names; /* such as "batch_size", or "" */
    bool has_default;             /* an input that a run may leave out */
} tn_onnx_port;

/* An index outside the model's inputs or outputs is TN_ERR_INDEX. */
TN_API TN_MUST_USE tn_status tn_onnx_input_at(const tn_onnx_model *model, int32_t index,
                                              tn_onnx_port *port);
TN_API TN_MUST_USE tn_status tn_onnx_output_at(const tn_onnx_model *model, int32_t index,
                                               tn_onnx_port *port);

/* One kind of op in the model, with its subgraphs and functions. They are sorted by name. */
typedef struct tn_onnx_op {
    uint32_t size;    /* set by the caller */
    bool supported;   /* every one of its nodes is */
    const char *name; /* outside the standard domain, such as "com.microsoft.MatMulNBits" */
    int64_t nodes;
} tn_onnx_op;

TN_API TN_MUST_USE tn_status tn_onnx_op_at(const tn_onnx_model *model, int32_t index,
                                           tn_onnx_op *op);

/* One thing that Tenon lacks, such as "op StringSplit", or NULL past the last. */
TN_API const char *tn_onnx_lack_at(const tn_onnx_model *model, int32_t index);

/* One pair of the model's metadata, or two NULLs past the last. */
TN_API tn_metadata tn_onnx_metadata_at(const tn_onnx_model *model, int32_t index);

/* A field that is 0 has its default. */
typedef struct tn_onnx_run_options {
    uint32_t size;
    /* The most times that the bodies of Loop nodes may run, all together. One more fails the run
     * with TN_ERR_INVALID_ARGUMENT. By default there is no bound. */
    int64_t max_iterations;
    /* Called on the running thread between the nodes of an eager run, of which `done` of the main
     * graph's `total` have finished. If it returns false, the run ends with TN_DECLINED. */
    bool (*progress)(void *context, int64_t done, int64_t total);
    void *context;
} tn_onnx_run_options;

/* Runs the model, and writes new handles to `outputs`, which has room for `capacity`, in the order
 * of the model's outputs. After a failure all of them are NULL. `options` may be NULL.
 *
 * Inputs go by name, in any order. Each may be any view on the model's device, and must have the
 * declared dtype and the declared dims that are fixed. No output shares storage with an input, a
 * weight or another output. Several threads may run one model at once. */
TN_API TN_MUST_USE tn_status tn_onnx_run(tn_onnx_model *model, const tn_named_tensor *inputs,
                                         int32_t input_count, tn_tensor **outputs, int32_t capacity,
                                         const tn_onnx_run_options *options);

TN_END_DECLS
#endif
