/* What the steps of a random graph draw: numbers, shapes, and values to build on. */
#ifndef CLI_CHECK_CHOICES_H
#define CLI_CHECK_CHOICES_H

#include "check/graphs/sketch.h"

/* C leaves the order of a call's arguments open. So that a seed gives the same graph with every
 * compiler, no call has more than one argument that draws or applies anything. */
int below(sketch *s, int64_t limit);
bool one_in(sketch *s, int odds);

#define ONE_OF(s, array) ((array)[below(s, sizeof(array) / sizeof((array)[0]))])

/* One of the parts of a text that has semicolons between them. */
typedef struct words {
    char text[160];
} words;

words any_of(sketch *s, const char *parts);

/* "true" or "false". */
const char *any_flag(sketch *s);

/* "2,0,1", for an attribute. */
words list_text(tn_shape list);

/* A size around the widths of vectors, of at most `most`. */
int64_t any_size(sketch *s, int64_t most);
tn_shape any_shape(sketch *s, int32_t rank);

static inline int64_t last_dim(const value *x)
{
    return x->shape.rank ? x->shape.dims[x->shape.rank - 1] : 1;
}

/* Abandons the step in a graph of ints. */
static inline void needs_floats(sketch *s)
{
    s->abandoned |= tn_dtype_kind(s->dtype) != TN_KIND_FLOAT;
}

/* A new value of the sketch's dtype, in any role. */
value *fresh(sketch *s, tn_shape shape);

/* The same, but it is most often a constant, and its elements lie within `scale` of zero. */
value *weight(sketch *s, tn_shape shape, double scale);

/* A value of the pool, most often the last. */
value *recent(sketch *s);

/* The same, reshaped to this rank. The second leaves it as it is if it has an axis. */
value *recent_of_rank(sketch *s, int32_t rank);
value *recent_with_axis(sketch *s);

/* An old or a new value that broadcasts to this shape. */
value *partner(sketch *s, tn_shape shape);

/* Ends a step: later steps may build on its result, or else it becomes an output. */
void keep(sketch *s, value *x);

#endif
