#include "dense_model.h"
#include "support/expect.h"
#include "support/sandbox.h"

#include <string.h>

enum { DEPTH = 64, WIDTH = 128, MOST_A = 4, MOST_B = 5, MOST_ROWS = MOST_A * MOST_B };
enum { ONNX_FLOAT = 1, ONNX_INT64 = 7, ONNX_INT_ATTRIBUTE = 2 };

/* A protobuf message. The numbers of its fields are those of onnx.proto. */
typedef struct message {
    size_t size;
    uint8_t bytes[DEPTH * WIDTH * 4 + 4096];
} message;

static void put_varint(message *to, uint64_t value)
{
    do {
        require(to->size < sizeof to->bytes);
        to->bytes[to->size++] = (uint8_t)(value > 127 ? value | 128 : value);
        value >>= 7;
    } while (value);
}

static void put_int(message *to, uint64_t field, int64_t value)
{
    put_varint(to, field << 3);
    put_varint(to, (uint64_t)value);
}

static void put_bytes(message *to, uint64_t field, const void *bytes, size_t count)
{
    put_varint(to, field << 3 | 2);
    put_varint(to, count);
    require(count <= sizeof to->bytes - to->size);
    memcpy(to->bytes + to->size, bytes, count);
    to->size += count;
}

static void put_text(message *to, uint64_t field, const char *text)
{
    put_bytes(to, field, text, strlen(text));
}

static void put_message(message *to, uint64_t field, const message *inner)
{
    put_bytes(to, field, inner->bytes, inner->size);
}

static void add_initializer(message *graph, const char *name, int type, tn_shape shape,
                            const void *values, size_t bytes)
{
    message tensor = {0};
    for (int32_t axis = 0; axis < shape.rank; axis++) {
        put_int(&tensor, 1, shape.dims[axis]);
    }
    put_int(&tensor, 2, type);
    put_text(&tensor, 8, name);
    put_bytes(&tensor, 9, values, bytes);
    put_message(graph, 5, &tensor);
}

static void add_number(message *graph, const char *name, int64_t value)
{
    add_initializer(graph, name, ONNX_INT64, TN_SHAPE(1), &value, sizeof value);
}

typedef struct node {
    const char *output, *op, *inputs[3], *attribute;
    int64_t value;
} node;

static void add_node(message *graph, const node *given)
{
    message made = {0}, attribute = {0};
    for (size_t i = 0; i < COUNT_OF(given->inputs) && given->inputs[i]; i++) {
        put_text(&made, 1, given->inputs[i]);
    }
    put_text(&made, 2, given->output);
    put_text(&made, 4, given->op);
    if (given->attribute) {
        put_text(&attribute, 1, given->attribute);
        put_int(&attribute, 3, given->value);
        put_int(&attribute, 20, ONNX_INT_ATTRIBUTE);
        put_message(&made, 5, &attribute);
    }
    put_message(graph, 1, &made);
}

static void add_port(message *graph, uint64_t field, const char *name)
{
    message port = {0};
    put_text(&port, 1, name);
    put_message(graph, field, &port);
}

static const node nodes[] = {
    {"dims", "Shape", .inputs = {"x"}},
    {"a", "Gather", .inputs = {"dims", "zero"}},
    {"b", "Gather", .inputs = {"dims", "one"}},
    {"rows", "Mul", .inputs = {"a", "b"}},
    {"flat_dims", "Concat", {"rows", "depth"}, "axis", 0},
    {"flat", "Reshape", .inputs = {"x", "flat_dims"}},
    {"product", "MatMul", .inputs = {"flat", "weight"}},
    {"sum", "Add", .inputs = {"product", "bias"}},
    {"active", "Relu", .inputs = {"sum"}},
    {"y_dims", "Concat", {"a", "b", "width"}, "axis", 0},
    {"shaped", "Reshape", .inputs = {"active", "y_dims"}},
    {"k", "Shape", {"tag"}, "start", 1},
    {"offset", "Cast", {"k"}, "to", ONNX_FLOAT},
    {"y", "Add", .inputs = {"shaped", "offset"}},
};

/* All values are small whole numbers, so sums in any order are exact. */
static float bias[WIDTH], column_sums[WIDTH];

static void add_weights(message *graph)
{
    static float weight[DEPTH][WIDTH];
    for (int j = 0; j < WIDTH; j++) {
        bias[j] = (float)(j % 9);
        column_sums[j] = 0;
        for (int i = 0; i < DEPTH; i++) {
            column_sums[j] += weight[i][j] = (float)((i * j + i + 3 * j) % 7 - 3);
        }
    }
    add_initializer(graph, "weight", ONNX_FLOAT, TN_SHAPE(DEPTH, WIDTH), weight, sizeof weight);
    add_initializer(graph, "bias", ONNX_FLOAT, TN_SHAPE(WIDTH), bias, sizeof bias);
}

static const char *write_model(void)
{
    message graph = {0}, opset = {0}, model = {0};
    for (size_t i = 0; i < COUNT_OF(nodes); i++) {
        add_node(&graph, &nodes[i]);
    }
    add_weights(&graph);
    add_number(&graph, "zero", 0);
    add_number(&graph, "one", 1);
    add_number(&graph, "depth", DEPTH);
    add_number(&graph, "width", WIDTH);
    add_port(&graph, 11, "x");
    add_port(&graph, 11, "tag");
    add_port(&graph, 12, "y");
    put_int(&opset, 2, 21);
    put_int(&model, 1, 10);
    put_message(&model, 7, &graph);
    put_message(&model, 8, &opset);
    return sandbox_write("dense.onnx", model.bytes, model.size);
}

tn_onnx_model *dense_model_open(tn_device *device, int32_t max_programs)
{
    static const char *path;
    path = path ? path : write_model();
    const tn_onnx_options options = {sizeof options, .max_programs = max_programs};
    tn_onnx_model *model = tn_onnx_open(path, device, &options);
    require(model);
    return model;
}

static float row_value(int64_t row, int64_t seed)
{
    return (float)((row + seed) % 23 - 11);
}

bool dense_model_is_right(tn_onnx_model *model, tn_device *device, int64_t k, int64_t seed)
{
    const int64_t a = 1 + k % MOST_A, b = 1 + k % MOST_B;
    const size_t rows = (size_t)(a * b);
    float x[MOST_ROWS][DEPTH], y[MOST_ROWS][WIDTH];
    for (int64_t row = 0; row < a * b; row++) {
        for (int i = 0; i < DEPTH; i++) {
            x[row][i] = row_value(row, seed);
        }
    }
    tn_scope *scope = tn_scope_begin();
    const tn_options *options = TN_OPTIONS(.device = device, .dtype = TN_F32);
    const tn_named_tensor inputs[] = {
        {"x", tn_from_bytes(x, rows * sizeof x[0], TN_SHAPE(a, b, DEPTH), options)},
        {"tag", tn_empty(TN_SHAPE(0, k), options)}};
    tn_tensor *result = NULL;
    bool right = tn_onnx_run(model, inputs, 2, &result, 1, NULL) == TN_OK &&
                 tn_tensor_shape(result).dims[0] == a &&
                 tn_to_bytes(result, y, rows * sizeof y[0]) == TN_OK;
    for (int64_t row = 0; right && row < a * b; row++) {
        for (int j = 0; j < WIDTH; j++) {
            const float sum = x[row][0] * column_sums[j] + bias[j];
            right &= y[row][j] == (sum > 0 ? sum : 0) + (float)k;
        }
    }
    return tn_scope_end(scope) == TN_OK && right;
}

tn_onnx_info model_info(tn_onnx_model *model)
{
    tn_onnx_info info = {.size = sizeof info};
    assert_ok(tn_onnx_describe(model, &info));
    return info;
}
