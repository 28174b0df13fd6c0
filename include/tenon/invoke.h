/* Ops by name, for bindings and tools, and how a device runs each of them. <tenon/op_call.h> has
 * the call by number. */
#ifndef TENON_INVOKE_H
#define TENON_INVOKE_H

#include <tenon/custom_op.h>
#include <tenon/op_call.h>

TN_BEGIN_DECLS

/* What a name stands for. The strings last forever, and read as in TN_OP_TABLE. */
typedef struct tn_op_info {
    uint32_t size; /* set by the caller */
    tn_op op;
    tn_op_family family;
    tn_dtype_set dtypes;
    const char *inputs, *attributes;
    int32_t min_inputs, max_inputs, outputs;
    tn_attribute_info attribute_info[TN_MAX_ATTRIBUTES]; /* in the order of `attributes` */
    int32_t attribute_count;
    tn_side side;            /* which scalar form the name stands for */
    bool composite;          /* it is defined by other ops, so no backend needs a kernel for it */
    const char *composition; /* a custom op's, or NULL */
} tn_op_info;

/* An op's name, or NULL past the last one. */
TN_API const char *tn_op_name(tn_op op);

/* Describes an op, or one of its scalar forms (NAME_scalar, scalar_NAME), which take the attribute
 * `value`. An unknown name is TN_ERR_UNSUPPORTED_OP, with the nearest spelling. */
TN_API TN_MUST_USE tn_status tn_op_describe(const char *name, tn_op_info *info);

/* The same for any name that tn_invoke runs on a device. A custom op has an `op` and a `family` of
 * NONE, and its strings last as long as the runtime. */
TN_API TN_MUST_USE tn_status tn_device_op_describe(tn_device *device, const char *name,
                                                   tn_op_info *info);

/* Adds a custom op to a backend, for as long as its runtime lives. Any thread may run it. */
TN_API TN_MUST_USE tn_status tn_register_op(tn_backend *backend, const tn_custom_op *op);

/* Gives a name a composition on all of the runtime's devices, so that the program runs where the
 * op's plugin is not installed. The op has no `infer`, `function` or `dtypes`. A backend's own op
 * of that name comes first, and uses this composition if it has none, and the same counts and names
 * of attributes. */
TN_API TN_MUST_USE tn_status tn_define_op(tn_runtime *runtime, const tn_custom_op *op);

/* The name of custom op number `index` of those that a device can run, or NULL past the last one.
 * It leaves out those of plugins that nothing has loaded yet. */
TN_API const char *tn_device_custom_op_name(tn_device *device, int32_t index);

/* The name of the backend's custom op number `index`, or NULL past the last one. */
TN_API const char *tn_backend_op_name(const tn_backend *backend, int32_t index);

typedef struct tn_invocation {
    uint32_t size;
    const char *name;
    const tn_tensor *const *inputs; /* optional ones are TN_NO_TENSOR, or left off the end */
    int32_t input_count;
    const char *const *attributes; /* "axis=-1", "axes=0,2", "keepdims=true" */
    int32_t attribute_count;
    const tn_options *options; /* for an op without inputs; may be NULL */
} tn_invocation;

/* Runs an op and writes its new handles to `outputs`, which has room for `capacity`. assign gives a
 * clone of its destination. After a failure all of them are NULL. */
TN_API TN_MUST_USE tn_status tn_invoke(const tn_invocation *invocation, tn_tensor **outputs,
                                       int32_t capacity);

typedef enum tn_route {
    TN_ROUTE_NONE = 0,     /* it cannot run */
    TN_ROUTE_NATIVE = 1,   /* a kernel of the device, or an op that needs none */
    TN_ROUTE_COMPOSED = 2, /* other kernels of the device */
    TN_ROUTE_FALLBACK = 3  /* the host backend */
} tn_route;

/* The first way in which the device tries an op on a dtype. */
TN_API tn_route tn_device_route(tn_device *device, tn_op op, tn_dtype dtype);

/* The level whose bounds that way meets: the highest that any of its kernels needs. */
TN_API tn_precision tn_device_route_precision(tn_device *device, tn_op op, tn_dtype dtype);

/* Both of those for a custom op, by the dtype of its first input. A composition counts as a
 * fallback if one of its parts is one. `precision` may be NULL. */
TN_API tn_route tn_device_custom_route(tn_device *device, const char *name, tn_dtype dtype,
                                       tn_precision *precision);

/* Whether an op's first way is native, and reaches the backend as a graph of one node. */
TN_API bool tn_device_runs_as_graph(const tn_device *device, tn_op op, tn_dtype dtype);

/* How often an op, or with TN_OP_NONE any op, custom ones too, was composed or fell back on the
 * device. Calls of its kernels count as native, but only while its guards are on, so that they
 * otherwise cost nothing. */
TN_API uint64_t tn_device_route_count(const tn_device *device, tn_op op, tn_route route);

TN_END_DECLS
#endif
