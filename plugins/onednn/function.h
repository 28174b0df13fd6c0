/* A function of one number: an eltwise primitive, or a post-op of another primitive. */
#ifndef ONEDNN_FUNCTION_H
#define ONEDNN_FUNCTION_H

#include <oneapi/dnnl/dnnl_types.h>
#include <tenon/plugin_graph.h>

/* Below this size nothing is an infinity or NaN, and there is room left for rounding. */
#define FINITE_SIZE 1e37

typedef struct function {
    tn_op op;
    dnnl_alg_kind_t algorithm;
    float alpha, beta;
    /* oneDNN's result is strict for inputs below this size. It is 0 where that is so for all. */
    double strict_below;
    /* No result is larger than slope * |x| + height. Only a function with such a bound is fused. */
    bool is_bounded;
    double slope, height;
} function;

/* Whether the node is such a function of one of its inputs, whose number it then gives. */
bool function_of(const tn_subgraph *graph, const tn_node *node, function *found, int32_t *input);

/* The strict result, for a function that is bounded or has `strict_below`. */
float function_apply(const function *self, float x);

#endif
