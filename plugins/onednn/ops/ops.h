/* The steps of each kind of op. A function `NAME_steps` adds those of the node that the builder has
 * come to, and `NAME_takes` says which of the offered nodes it can serve. */
#ifndef ONEDNN_OPS_H
#define ONEDNN_OPS_H

#include "compile/builder.h"

/* How many multiply-adds take as long as copying one element. */
#define PRODUCTS_PER_COPY 8.0

/* copies.c */
void assign_steps(builder *b);
void cast_steps(builder *b);

/* elementwise.c */
bool function_takes(const tn_subgraph *offer, const tn_node *node);
void function_steps(builder *b);
void binary_steps(builder *b);

/* lines.c */
bool reduction_takes(const tn_subgraph *offer, const tn_node *node);
void reduction_steps(builder *b);
void softmax_steps(builder *b);
void norm_steps(builder *b);

/* products.c */
bool product_takes(const tn_subgraph *offer, const tn_node *node);
void product_steps(builder *b);

/* windows.c */
bool window_takes(const tn_subgraph *offer, const tn_node *node);
void convolution_steps(builder *b);
void pool_steps(builder *b);

/* The mean of each plane of the node's input, which has rank 4. */
void plane_mean_steps(builder *b);

#endif
