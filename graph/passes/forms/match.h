/* Recognising a form, by going back from its last node to the nodes that made its operands. */
#ifndef GRAPH_MATCH_H
#define GRAPH_MATCH_H

#include "graph/ir/usage.h"

typedef struct matcher {
    tn_graph *graph;
    const node_list *nodes;
    const value_usage *usage;
    int32_t *changed; /* for each value, one more than the last node so far that wrote in it */
    const graph_node *root; /* the last node of the form */
} matcher;

/* A rule records what replaces the root, or gives TN_DECLINED. */
tn_status form_activation(const matcher *m);
tn_status form_norm(const matcher *m);
tn_status form_attention(const matcher *m);
tn_status form_constant_statistics(const matcher *m);
tn_status form_weight_or_bias(const matcher *m);
tn_status form_scaled_weight(const matcher *m);

/* The node that made all that a view shows, or NULL. It is NULL too unless the view is the only one
 * that reads the value, and the node's operands still hold what it read. So the node may move to
 * the root's place, or become part of another there. The first also wants the view in the shape in
 * which it was made. */
const graph_node *match_source(const matcher *m, const tn_view *view);
const graph_node *match_reshaped_source(const matcher *m, const tn_view *view);

/* match_source, if that is of this op. */
const graph_node *match_op(const matcher *m, const tn_view *view, tn_op op);

bool views_equal(const tn_view *a, const tn_view *b);
bool views_have_one_shape(const tn_view *a, const tn_view *b);

/* Whether it is a scalar, or a constant of one element. */
bool match_number(const matcher *m, const tn_view *view, double *number);

/* Whether a number is `exact`, but for the rounding that the root's dtype gives a constant. */
bool is_about(const matcher *m, double number, double exact);

/* For an add of a number and a tensor, in either order: gives the tensor, or else NULL. */
const tn_view *match_offset(const matcher *m, const tn_view *view, double *number);

/* A coefficient times some factors, each of which may be a divisor. */
enum { MOST_FACTORS = 2 };
typedef struct product {
    double coefficient;
    int32_t count;
    const tn_view *factors[MOST_FACTORS];
    bool divides[MOST_FACTORS];
} product;

/* Takes apart a tree of mul, div, recip and neg, in whatever order it was written. False if it has
 * too many factors. A node that is none of those ops is refused by the first, and is the one factor
 * of the second. */
bool match_product(const matcher *m, const graph_node *node, product *out);
bool match_product_view(const matcher *m, const tn_view *view, product *out);

/* Whether `view`, as an operand beside `result`, varies along this axis of that alone, and has all
 * of its length. If so, `vector` is its layout with that one axis. */
bool match_vector(const tn_view *view, const tn_operand *result, int32_t axis, tn_operand *vector);

/* Whether the device has a kernel for the op on the root's dtype. Without one, the op would only be
 * spelled out again. */
bool device_knows(const matcher *m, tn_op op);

#endif
