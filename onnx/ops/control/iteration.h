/* Running a node's body again and again. The body takes the state among its inputs. It gives the
 * next state, and then one more item for each series. */
#ifndef ONNX_OPS_CONTROL_ITERATION_H
#define ONNX_OPS_CONTROL_ITERATION_H

#include "run/call.h"

typedef struct iteration {
    node_call *call;
    const linked_graph *body;
    value *state;
    list *series; /* each of values */
    int32_t state_count, series_count;
    int32_t before, after; /* the body's other inputs, on either side of the state */
} iteration;

/* The caller sets the counts of the body's inputs before, and fills the state afterwards. It calls
 * iteration_end whatever happens. */
tn_status iteration_begin(iteration *loop, node_call *call);
void iteration_end(iteration *loop);

/* Runs the body once. It borrows `others`, which are the inputs beside the state. */
tn_status iterate(iteration *loop, const value *others);

/* That of a series' items, or without any the one that the body declares. */
onnx_type series_type(const iteration *loop, int32_t index);

/* A series along a new axis. One without items has the shape that the body declares. */
tn_tensor *stacked_series(const iteration *loop, int32_t index, int64_t axis, bool reversed);

#endif
