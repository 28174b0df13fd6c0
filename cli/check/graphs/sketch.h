/* A sketch is one pass of a seeded function on tensors. With a graph its ops are recorded, and
 * without one they run at once. Its choices depend on the seed and on what the device under test
 * offers, and never on values, so every pass makes the same calls.
 *
 * The function is a series of steps. Where the device lacks an op or a dtype, the rest of that step
 * does nothing, and the functions below give some other value so that it needs no checks. */
#ifndef CLI_CHECK_SKETCH_H
#define CLI_CHECK_SKETCH_H

#include "check/graphs/tensors.h"
#include "check/harness/device_pair.h"

#include <tenon/tolerance.h>

enum { MAX_PORTS = 24, MAX_VALUES = 400, MAX_POOL = 64 };

typedef enum role { ROLE_INPUT, ROLE_CONSTANT, ROLE_STATE, ROLE_LOCAL } role;

typedef struct value {
    tn_tensor *tensor;
    tn_dtype dtype;
    tn_shape shape;
    bool traced; /* or it would be, in a pass with a graph */
    bool writable, used;
} value;

/* What a graph shares with its caller. The first pass makes the state. A pass with a graph fills in
 * the specs. One without reads the inputs' views, and gives a view for each output. */
typedef struct graph_ports {
    int32_t input_count, state_count, output_count;
    placed_tensor inputs[MAX_PORTS], states[MAX_PORTS], outputs[MAX_PORTS];
} graph_ports;

typedef struct sketch sketch;
typedef void (*step_fn)(sketch *s);

/* All that a graph depends on. */
typedef struct graph_spec {
    const device_pair *pair;
    step_fn draw;
    const void *row; /* for `draw` */
    tn_dtype dtype;
    uint64_t seed;
    bool second; /* of a pair */
} graph_spec;

struct sketch {
    const graph_spec *spec;
    tn_device *device;
    tn_graph *graph; /* NULL if the ops run at once */
    tn_noise *noise; /* NULL unless their results are to be perturbed */
    graph_ports *ports;

    rng random;
    tn_dtype dtype;
    bool stateless, large, special;
    bool abandoned;   /* the current step does nothing more */
    tn_status status; /* after a failure, no step does */
    int32_t value_count, pool_count;
    value values[MAX_VALUES];
    value *pool[MAX_POOL]; /* what later steps may build on; all are of the sketch's dtype */
};

/* Makes one pass. The caller sets the first five fields, and zeroes the others. */
tn_status sketch_draw(sketch *s);

/* Abandons the step unless the device under test stores this dtype, and says whether it goes on. */
bool sketch_needs(sketch *s, tn_dtype dtype);

/* A new tensor with random values. It may get another role, if there are too many of this one. */
value *source(sketch *s, role kind, tensor_spec spec);

/* Makes a value of a handle that a function of the API gave. NULL fails the sketch. */
value *adopt(sketch *s, tn_tensor *tensor, bool traced);

/* The inputs of an op. NULL is one that is absent. */
typedef struct operands {
    int32_t count;
    value *values[6];
} operands;

#define ON(...) ((operands){sizeof((value *[]){__VA_ARGS__}) / sizeof(value *), {__VA_ARGS__}})

/* Runs ops by name, as in apply(s, ON(a, b), "sub | sum axes=%d"). Each op after a bar takes the
 * result of the one before. An op's second output follows its first in `values`. */
value *apply(sketch *s, operands inputs, const char *format, ...) TN_PRINTF(3);

/* Says that `result` spells out an op on these inputs. A program may run that op instead, so the
 * result gets its tolerance too. */
value *spells(sketch *s, value *result, tn_op op, operands inputs);

/* Makes the value, as it is now, an output of the graph. */
void emit(sketch *s, value *x);

#endif
