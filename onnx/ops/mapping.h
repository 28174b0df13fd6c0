/* How an op of ONNX becomes ops of Tenon. A mapping is a function and a row in its file's table:
 *
 *     static tn_status map_softmax(node_call *call)
 *     {
 *         int axis = 0;
 *         TRY(axis_attribute(call, "axis", -1, rank_of(input(call, 0)), &axis));
 *         return give(call, 0, tn_softmax(input(call, 0), axis));
 *     }
 *
 *     const op_mapping activation_mappings[] = {
 *         {"Softmax", map_softmax, INPUTS(1, 1), ATTRIBUTES(INT("axis"))},
 *         {0},
 *     };
 *
 * The same function runs eagerly, records a program when its inputs are traced, and folds
 * constants on the host. So it must be pure: it writes to no input, and makes every new tensor on
 * call_device. It runs inside a scope, and so releases nothing. Its failure is reported with the
 * node's name in front.
 *
 * Counts of inputs, and names and types of attributes, are checked against the row when the model
 * loads. Everything else comes from a file that may lie, so the function checks it before it
 * indexes, divides or allocates. */
#ifndef ONNX_OPS_MAPPING_H
#define ONNX_OPS_MAPPING_H

#include "base/message.h"
#include "file/proto.h"

#include <tenon/tenon.h>

typedef struct node_call node_call;

#define TRY(step)                                                                                  \
    do {                                                                                           \
        tn_status tried_ = (step);                                                                 \
        if (tried_ != TN_OK) {                                                                     \
            return tried_;                                                                         \
        }                                                                                          \
    } while (0)

/* For a node whose inputs or attributes do not fit together. */
#define misfit(...) fail(TN_ERR_SHAPE, __VA_ARGS__)

/* The table. */

typedef struct attribute_rule {
    const char *name;
    attribute_type type;
    bool required;
    bool names_type;            /* an int that is an onnx_type, which Tenon must have; or 0 */
    const char *const *choices; /* all the strings that the mapping knows, up to a NULL */
} attribute_rule;

/* clang-format off */
#define INT(text) {.name = (text), .type = ATTRIBUTE_INT}
#define INTS(text) {.name = (text), .type = ATTRIBUTE_INTS}
#define FLOAT(text) {.name = (text), .type = ATTRIBUTE_FLOAT}
#define FLOATS(text) {.name = (text), .type = ATTRIBUTE_FLOATS}
#define STRING(text) {.name = (text), .type = ATTRIBUTE_STRING}
#define TENSOR(text) {.name = (text), .type = ATTRIBUTE_TENSOR}
#define TYPE(text) {.name = (text), .type = ATTRIBUTE_INT, .names_type = true}
#define REQUIRED(kind, text) {.name = (text), .type = ATTRIBUTE_##kind, .required = true}
#define CHOICE(text, ...) \
    {.name = (text), .type = ATTRIBUTE_STRING, .choices = (const char *const[]){__VA_ARGS__, NULL}}
#define CHOICES(text, ...) \
    {.name = (text), .type = ATTRIBUTE_STRINGS, .choices = (const char *const[]){__VA_ARGS__, NULL}}

#define ATTRIBUTES(...) .attributes = (const attribute_rule[]){__VA_ARGS__, {0}}
#define INPUTS(least, most) .least_inputs = (least), .most_inputs = (most)
#define OUTPUTS(most) .most_outputs = (most)
/* clang-format on */

#define ANY_COUNT INT32_MAX

typedef enum mapping_trait {
    MAPS_FRESH = 1,       /* no result shares storage with an input, a constant or another result */
    MAPS_RANDOM = 2,      /* it may call random_seed, so it is never folded */
    MAPS_KEEPS_TYPE = 4,  /* its results hold elements of input 0, which may be narrow ints */
    MAPS_SHAPE_ONLY = 8,  /* it reads only input_shape and input_type, and runs on the host */
    MAPS_CONTAINERS = 16, /* it takes or gives sequences and optionals, by run/values.h */
    MAPS_ALWAYS_FOLDED = 32, /* of constant tensors it makes tensors, despite MAPS_CONTAINERS */
    MAPS_TYPE_OF_SECOND = 64 /* of input 1 it reads only input_type */
} mapping_trait;

typedef struct op_mapping {
    const char *name; /* outside the standard domain, such as "com.microsoft.MatMulNBits" */
    tn_status (*run)(node_call *call);
    int32_t least_inputs, most_inputs; /* none of the first `least_inputs` is left out */
    int32_t most_outputs;              /* 0 stands for 1 */
    const attribute_rule *attributes;  /* any other attribute is unsupported */
    uint32_t traits;
    int32_t variant; /* tells apart the ops that share one function */
    /* Optional. Says at load time what else of this node Tenon lacks, such as "bits=3", or gives
     * NULL. It may use only the functions on the node and its attributes. */
    const char *(*lack)(const node_call *call);
} op_mapping;

/* The row of an op, or NULL. */
const op_mapping *find_mapping(const char *domain, const char *op);

/* The node. */

int64_t call_opset(const node_call *call); /* of its domain */
int32_t call_variant(const node_call *call);
int32_t input_count(const node_call *call);
int32_t output_count(const node_call *call);
bool has_input(const node_call *call, int32_t index);
bool has_output(const node_call *call, int32_t index);

/* Its attributes. An absent list has a count of 0. */

const proto_attribute *find_attribute(const node_call *call, const char *name); /* or NULL */
int64_t int_attribute(const node_call *call, const char *name, int64_t otherwise);
double float_attribute(const node_call *call, const char *name, double otherwise);
const char *string_attribute(const node_call *call, const char *name, const char *otherwise);
tn_status list_attribute(const node_call *call, const char *name, tn_list *values);

/* The place of a CHOICE's value among the rule's choices. The first of them is the default. */
int32_t choice_attribute(const node_call *call, const char *name);

/* An axis in [-rank, rank), made positive. */
tn_status axis_attribute(const node_call *call, const char *name, int64_t otherwise, int32_t rank,
                         int *axis);
tn_status positive_axis(int64_t given, int32_t rank, int *axis);

/* Its inputs. These are borrowed, lie on call_device, and may be traced. For one that is left out,
 * `input` fails and `optional_input` gives TN_NO_TENSOR. */

tn_device *call_device(const node_call *call);
const tn_tensor *input(node_call *call, int32_t index);
const tn_tensor *optional_input(node_call *call, int32_t index);

/* These move nothing. For an input that is left out they give rank -1 and ONNX_UNDEFINED. */
tn_shape input_shape(const node_call *call, int32_t index);
onnx_type input_type(const node_call *call, int32_t index);

/* Whether reading its values on the host costs nothing: no wait, and no further program. */
bool input_is_known(const node_call *call, int32_t index);

/* The values of an input, for shapes and the like. If it was computed from the model's inputs, the
 * program comes to depend on those values, or the model runs eagerly. A failure must be passed on
 * at once. An input that is left out gives a list with a count of 0, or leaves the number as it
 * was. read_ints and read_doubles convert any number of elements, into memory that lasts for the
 * call.
 */
const tn_tensor *input_values(node_call *call, int32_t index);
tn_status read_list(node_call *call, int32_t index, tn_list *values);
tn_status read_shape(node_call *call, int32_t index, tn_shape *shape); /* no dim is negative */
tn_status read_axes(node_call *call, int32_t index, tn_list *axes);    /* or the attribute `axes` */
tn_status read_scalar(node_call *call, int32_t index, tn_scalar *scalar);
tn_status read_int(node_call *call, int32_t index, int64_t *number);
tn_status read_ints(node_call *call, int32_t index, int64_t **values, int64_t *count);
tn_status read_doubles(node_call *call, int32_t index, double **values, int64_t *count);

/* For a mapping that makes a large result of small inputs, before it touches a tensor: moves the
 * work from the host to the model's device, and keeps the result from being folded. */
tn_status expect_result(node_call *call, tn_shape shape);

/* Zeroed memory that lasts for the call, or NULL. */
void *call_memory(node_call *call, size_t count, size_t size);

/* A tensor that `make` derives from the inputs in the bit set `from`, such as a reordered weight.
 * If those are constant it is made once, and all runs and programs share it. Each of a node's
 * derived tensors has a `slot` of its own. The result is borrowed, and lies on call_device. */
#define MAX_DERIVED 4
const tn_tensor *derived(node_call *call, int32_t slot, uint32_t from,
                         tn_tensor *(*make)(node_call *call));

/* An i64 of one element on call_device, which differs in each call and in each run. With the
 * attribute `seed`, every opening of the model gives the same series. */
tn_tensor *random_seed(node_call *call);

/* Its results. `give` borrows the tensor, fails for NULL, and ignores a result that the node does
 * not have. It may lie on call_device, or be what input_values gave. */
tn_status give(node_call *call, int32_t index, const tn_tensor *tensor);
tn_status give_as(node_call *call, int32_t index, const tn_tensor *tensor, onnx_type type);

/* Small helpers. */

static inline int32_t rank_of(const tn_tensor *tensor)
{
    return tn_tensor_shape(tensor).rank;
}

/* How many parts of a positive size it takes to hold a count. */
static inline int64_t ceil_div(int64_t count, int64_t size)
{
    return count / size + (count % size != 0);
}

/* New tensors on call_device. `filled` is a read-only view of one element. */
tn_tensor *filled(node_call *call, tn_shape shape, tn_scalar value, tn_dtype dtype);
tn_tensor *counting(node_call *call, int64_t count, tn_dtype dtype); /* 0, 1, 2 and so on */
tn_tensor *tensor_of_ints(node_call *call, const int64_t *values, tn_shape shape);
tn_tensor *tensor_of_doubles(node_call *call, const double *values, tn_shape shape, tn_dtype dtype);

/* tn_cast, or a clone if it has that dtype. TN_NO_TENSOR is passed through. */
tn_tensor *as_dtype(const tn_tensor *x, tn_dtype dtype);

/* f16 and bf16 as f32, and any other as it is, for a formula of several steps. */
tn_tensor *widened(const tn_tensor *x);

/* A vector as a view of this rank, which lies along `axis`. */
tn_tensor *along_axis(const tn_tensor *vector, int32_t rank, int axis);

/* The axes before `axis` as the rows, and the others as the columns. */
tn_tensor *as_matrix(const tn_tensor *x, int axis);

/* The product of dims [first, end), or INT64_MAX if it overflows. */
int64_t dims_product(tn_shape shape, int first, int end);

#endif
