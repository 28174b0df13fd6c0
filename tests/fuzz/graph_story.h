/* A fuzzer's choices as a function on tensors. The same choices are played once on a graph, and
 * again for each eager run, so no step may decide anything by the values of elements. */
#ifndef TESTS_FUZZ_GRAPH_STORY_H
#define TESTS_FUZZ_GRAPH_STORY_H

#include "harness.h"

enum { SLOTS = 8, MOST_STEPS = 24, MOST_LEAVES = 16 * MOST_STEPS, MOST_ELEMENTS = 2400 };
enum { MOST_OUTPUTS = MOST_STEPS + SLOTS };
enum { MOST_TAME = 100 }; /* the square of such a number fits every float dtype */

/* A tensor that no op made. Its elements follow from these fields, and an input's from the run. */
typedef struct leaf {
    int number;
    tn_shape shape;
    tn_dtype dtype;
    int64_t index_range; /* if it is not 0, the elements are different indices below it */
} leaf;

/* What the recording notes for the runs. */
typedef struct notes {
    bool is_writable[MOST_STEPS][SLOTS];
    bool was_refused[MOST_STEPS];
    leaf inputs[MOST_LEAVES];
    int32_t input_count;
} notes;

/* Its tensors belong to the caller's scope. */
typedef struct story {
    tn_device *device;
    tn_graph *graph; /* NULL in an eager run */
    notes *notes;
    int run;
    uint64_t noise; /* if it is not 0, it seeds small errors in the results that may be rounded */

    tn_tensor *states[MOST_LEAVES]; /* the whole storage of each leaf that is state */
    bool is_rounded;                /* a program may have rounded some value differently */
    bool is_wild;                   /* and no bound holds for what may have come of that */

    choices input;
    tn_tensor *slots[SLOTS]; /* the latest results, the newest first */
    tn_tensor *spare;        /* a part of this step that later steps may use too, or NULL */
    int step, leaf_count;
    tn_tensor *outputs[MOST_OUTPUTS];
    int32_t output_count;
} story;

/* Plays all the choices. The fields from `input` on start afresh, and the others carry over. */
void story_play(story *self, choices input);

/* A new dense tensor with the elements that the leaf has in that run. */
tn_tensor *leaf_values(const leaf *which, int run, tn_device *device);

/* The same elements in a view of a larger storage, which `way` picks. */
tn_tensor *as_odd_view(const tn_tensor *tensor, int way, tn_tensor **storage);

/* What the steps share. Each gives NULL if one of its tensors is NULL. */
tn_tensor *any_result(story *self);
tn_tensor *any_floats(story *self, int32_t least_rank);
tn_tensor *any_writable(story *self);
tn_tensor *new_leaf(story *self, tn_shape shape, tn_dtype dtype);
tn_tensor *new_indices(story *self, int64_t count, int64_t range);
tn_tensor *converted(const tn_tensor *x, tn_dtype dtype);

/* A new leaf, or a part of an earlier result. */
tn_tensor *operand(story *self, tn_shape shape, tn_dtype dtype);

/* An operand that broadcasts to `x`. */
tn_tensor *operand_beside(story *self, const tn_tensor *x, tn_dtype dtype);

int64_t any_length(story *self);
tn_shape any_shape(story *self);
tn_dtype any_dtype(story *self);
bool is_float(const tn_tensor *x);

/* Marks a result that a program may round differently, and gives what stands for it. */
tn_tensor *rounded(story *self, tn_tensor *result);

/* The same for a result that adds up terms, which were made of `x`. */
tn_tensor *summed(story *self, tn_tensor *result, const tn_tensor *x);

/* Marks an operand whose magnitudes must lie in this range for a bound to hold. */
void expect_within(story *self, const tn_tensor *x, double least, double most);

/* One step. It gives its result, or NULL if an op was refused. */
typedef tn_tensor *step_fn(story *self);

step_fn step_leaf, step_view, step_unary, step_binary, step_select, step_cast, step_reduce,
    step_line, step_join, step_index, step_assign, step_index_assign;
step_fn step_product, step_convolution, step_activation, step_norm, step_attention;
step_fn step_quantized, step_layer, step_gradient;

#endif
