/* Pairs of graphs that differ in one thing. They find code that is reused under too short a key. */
#ifndef CLI_CHECK_TWISTS_H
#define CLI_CHECK_TWISTS_H

#include "check/graphs/sketch.h"

typedef struct graph_twist graph_twist;

/* Gives the part of the graph in which the two differ. `x` is a batch of square images. */
typedef value *(*twist_fn)(sketch *s, value *x, const char *ops);

struct graph_twist {
    const char *name;
    const char *ops[2]; /* of each graph, as for apply */
    twist_fn function;  /* NULL if they take `x` alone */
    tn_dtype dtypes[2]; /* NONE for f32 */
};

/* The last row's name is NULL. */
extern const graph_twist graph_twists[];

/* Draws one graph of the pair that is the spec's row. */
void twist_draw(sketch *s);

#endif
