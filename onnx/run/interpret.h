/* Running a graph's nodes one by one. With traced inputs, the same walk records a program. */
#ifndef ONNX_RUN_INTERPRET_H
#define ONNX_RUN_INTERPRET_H

#include "model/model.h"
#include "run/values.h"

typedef enum pass_mode { PASS_EAGER, PASS_RECORDING, PASS_FOLDING } pass_mode;

/* One walk over the model, on one thread. */
typedef struct pass {
    tn_onnx_model *model;
    pass_mode mode;
    tn_onnx_run_options options;
    value *values; /* one for each of the model's */
    int64_t iterations, nodes_run;
    int32_t done;                /* of the main graph's nodes */
    const tn_tensor *run_number; /* on the device, if the model has random ops */
    uint64_t draws;
    origin_set wanted; /* after a recording has failed: the inputs whose values it needed */
    bool blamed;
} pass;

tn_status pass_begin(pass *walk, tn_onnx_model *model, pass_mode mode);
void pass_end(pass *walk);

/* What the pass holds under that number, or else the model's constant. */
static inline value *pass_value(const pass *walk, int32_t id)
{
    return walk->values[id].form != VALUE_NONE ? &walk->values[id] : &walk->model->constants[id];
}

/* Each leaves its results in the pass. The graph's inputs are there already. */
tn_status run_node(pass *walk, linked_node *node);
tn_status run_graph(pass *walk, const linked_graph *graph);

/* Frees what a graph's inputs and outputs still hold. */
void clear_graph(pass *walk, const linked_graph *graph);

/* A new handle on output N of the main graph, on the model's device. It may be a view. */
tn_tensor *model_output(pass *walk, int32_t index);

/* Fails if that many iterations of loops are more than the caller allows. */
tn_status check_iterations(const tn_onnx_run_options *options, int64_t iterations);

#endif
