/* TreeEnsemble. Every row goes down every tree at once, one level at a time.
 *
 * A place is a node, or after all the nodes a leaf. A table gives the next place for each outcome
 * of a place's comparison, and a leaf leads to itself. */
#include "file/read.h"
#include "ops/checks.h"
#include "run/call.h"
#include "run/interpret.h"

#include <math.h>

enum { BELOW, EQUAL, ABOVE, MISSING, OUTCOMES };
enum { AT_MOST, LESS, AT_LEAST, GREATER, SAME, DIFFERENT, MEMBER, MODES };
enum { AVERAGE, SUM, LEAST, MOST };
enum { NO_TRANSFORM, SOFTMAX, LOGISTIC };

/* The outcomes for which each mode takes its true branch. A member of a set counts as EQUAL. */
static const int true_outcomes[MODES] = {
    [AT_MOST] = 1 << BELOW | 1 << EQUAL,
    [LESS] = 1 << BELOW,
    [AT_LEAST] = 1 << ABOVE | 1 << EQUAL,
    [GREATER] = 1 << ABOVE,
    [SAME] = 1 << EQUAL,
    [DIFFERENT] = 1 << BELOW | 1 << ABOVE | 1 << MISSING,
    [MEMBER] = 1 << EQUAL,
};

typedef struct forest {
    node_call *call;
    int64_t nodes, leaves, trees, targets, depth;
    const int64_t *roots, *leaf_targets;
    double *modes, *leaf_weights;
    int64_t *next, *features; /* [places, OUTCOMES] and [places] */
    double *splits;           /* [places, width]: the threshold, or the set, and then NaNs */
    int64_t width;
} forest;

static tn_status read_int_list(const node_call *call, const char *name, int64_t count,
                               int64_t bound, const int64_t **values)
{
    const proto_attribute *given = find_attribute(call, name);
    if (given->count != count) {
        return misfit("%s has %d values, but must have %" PRId64, name, given->count, count);
    }
    for (int64_t i = 0; i < count; i++) {
        if (given->ints[i] < 0 || given->ints[i] >= bound) {
            return misfit("%s holds %" PRId64 ", which is outside [0, %" PRId64 ")", name,
                          given->ints[i], bound);
        }
    }
    *values = given->ints;
    return TN_OK;
}

/* `*count` comes in as the number of elements that the tensor must have, or as -1. */
static tn_status read_tensor(node_call *call, const char *name, double **values, int64_t *count)
{
    tn_tensor *tensor = load_tensor(find_attribute(call, name)->tensor, call->walk->model->host);
    TRY(tensor ? TN_OK : failed());
    if (*count >= 0 && tn_tensor_count(tensor) != *count) {
        return misfit("%s must have %" PRId64 " values", name, *count);
    }
    *count = tn_tensor_count(tensor);
    *values = call_memory(call, (size_t)*count, sizeof(double));
    TRY(*values ? TN_OK : failed());
    return tn_to_bytes(as_dtype(tensor, TN_F64), *values, (size_t)*count * sizeof(double));
}

static tn_status read_branch(forest *f, bool taken, const char *ids_name, const char *leaves_name)
{
    const int64_t *ids = NULL, *is_leaf = NULL, *missing = NULL;
    TRY(read_int_list(f->call, ids_name, f->nodes, INT64_MAX, &ids));
    TRY(read_int_list(f->call, leaves_name, f->nodes, 2, &is_leaf));
    if (find_attribute(f->call, "nodes_missing_value_tracks_true")) {
        TRY(read_int_list(f->call, "nodes_missing_value_tracks_true", f->nodes, 2, &missing));
    }
    for (int64_t node = 0; node < f->nodes; node++) {
        if (ids[node] >= (is_leaf[node] ? f->leaves : f->nodes) ||
            !(f->modes[node] >= 0 && f->modes[node] < MODES)) {
            return misfit("node %" PRId64 " has a branch or a mode that does not exist", node);
        }
        int outcomes = true_outcomes[(int)f->modes[node]] | (missing && missing[node]) << MISSING;
        for (int outcome = 0; outcome < OUTCOMES; outcome++) {
            if ((outcomes >> outcome & 1) == taken) {
                f->next[node * OUTCOMES + outcome] = ids[node] + (is_leaf[node] ? f->nodes : 0);
            }
        }
    }
    return TN_OK;
}

static tn_status read_splits(forest *f)
{
    double *thresholds = NULL, *members = NULL;
    int64_t count = -1, used = 0;
    TRY(read_tensor(f->call, "nodes_splits", &thresholds, &f->nodes));
    if (find_attribute(f->call, "membership_values")) {
        TRY(read_tensor(f->call, "membership_values", &members, &count));
    }
    f->width = 1;
    for (int64_t i = 0, run = 0; i < count; i++) {
        run = isnan(members[i]) ? 0 : run + 1;
        f->width = run > f->width ? run : f->width;
    }
    int64_t places = f->nodes + f->leaves;
    f->splits = call_memory(f->call, (size_t)places, (size_t)f->width * sizeof(double));
    TRY(f->splits ? TN_OK : failed());
    for (int64_t i = 0; i < places * f->width; i++) {
        f->splits[i] = NAN;
    }
    for (int64_t node = 0; node < f->nodes; node++) {
        double *split = &f->splits[node * f->width];
        if (f->modes[node] != MEMBER) {
            *split = thresholds[node];
            continue;
        }
        if (used >= count) {
            return misfit("membership_values has no set for node %" PRId64, node);
        }
        for (; used < count && !isnan(members[used]); used++) {
            *split++ = members[used];
        }
        used++;
    }
    return TN_OK;
}

/* Takes the nodes away from the top down. One that stays is part of a cycle. */
static tn_status find_depth(forest *f)
{
    int64_t *parents = call_memory(f->call, (size_t)f->nodes, 2 * sizeof(int64_t));
    TRY(parents ? TN_OK : failed());
    int64_t *queue = parents + f->nodes, queued = 0;
    for (int64_t i = 0; i < f->nodes * OUTCOMES; i++) {
        if (f->next[i] < f->nodes) {
            parents[f->next[i]]++;
        }
    }
    for (int64_t node = 0; node < f->nodes; node++) {
        if (parents[node] == 0) {
            queue[queued++] = node;
        }
    }
    for (int64_t done = 0; done < queued; f->depth++) {
        for (int64_t end = queued; done < end; done++) {
            for (int outcome = 0; outcome < OUTCOMES; outcome++) {
                int64_t child = f->next[queue[done] * OUTCOMES + outcome];
                if (child < f->nodes && --parents[child] == 0) {
                    queue[queued++] = child;
                }
            }
        }
    }
    return queued == f->nodes ? TN_OK : misfit("the nodes of a tree form a cycle");
}

static tn_status read_forest(node_call *call, forest *f)
{
    *f = (forest){.call = call,
                  .nodes = find_attribute(call, "nodes_featureids")->count,
                  .leaves = find_attribute(call, "leaf_targetids")->count,
                  .trees = find_attribute(call, "tree_roots")->count,
                  .targets = int_attribute(call, "n_targets", 1)};
    const int64_t *features = NULL;
    TRY(read_int_list(call, "nodes_featureids", f->nodes, input_shape(call, 0).dims[1], &features));
    TRY(read_int_list(call, "tree_roots", f->trees, f->nodes, &f->roots));
    TRY(read_int_list(call, "leaf_targetids", f->leaves, f->targets, &f->leaf_targets));
    TRY(read_tensor(call, "leaf_weights", &f->leaf_weights, &f->leaves));
    TRY(read_tensor(call, "nodes_modes", &f->modes, &f->nodes));
    int64_t places = f->nodes + f->leaves;
    f->next = call_memory(call, (size_t)places, (OUTCOMES + 1) * sizeof(int64_t));
    TRY(f->next ? TN_OK : failed());
    f->features = f->next + places * OUTCOMES;
    for (int64_t i = 0; i < places * OUTCOMES; i++) {
        f->next[i] = i / OUTCOMES;
        f->features[i / OUTCOMES] = i / OUTCOMES < f->nodes ? features[i / OUTCOMES] : 0;
    }
    TRY(read_branch(f, true, "nodes_truenodeids", "nodes_trueleafs"));
    TRY(read_branch(f, false, "nodes_falsenodeids", "nodes_falseleafs"));
    TRY(read_splits(f));
    return find_depth(f);
}

static tn_tensor *outcome_of(node_call *call, const tn_tensor *x, const tn_tensor *splits)
{
    tn_tensor *column = tn_unsqueeze(x, TN_AXES(2));
    const tn_tensor *tests[OUTCOMES] = {
        [EQUAL] = tn_any(tn_eq(column, splits), TN_AXES(2), false),
        [ABOVE] = tn_gt(x, tn_squeeze(tn_slice(splits, 2, 0, 1, 1), TN_AXES(2))),
        [MISSING] = tn_isnan(x)};
    tn_tensor *outcome = filled(call, TN_SHAPE_SCALAR, TN_INT(BELOW), TN_I64);
    for (int i = MISSING; i > BELOW; i--) {
        outcome = tn_where(tests[i], filled(call, TN_SHAPE_SCALAR, TN_INT(i), TN_I64), outcome);
    }
    return outcome;
}

/* The leaf at which each row ends in each tree, as [rows, trees]. */
static tn_tensor *find_leaves(const forest *f, const tn_tensor *x)
{
    node_call *call = f->call;
    int64_t count = f->nodes + f->leaves;
    tn_tensor *next = tensor_of_ints(call, f->next, TN_SHAPE(count * OUTCOMES));
    tn_tensor *features = tensor_of_ints(call, f->features, TN_SHAPE(count));
    tn_tensor *splits =
        tensor_of_doubles(call, f->splits, TN_SHAPE(count, f->width), tn_tensor_dtype(x));
    tn_tensor *places = tn_broadcast_to(tensor_of_ints(call, f->roots, TN_SHAPE(f->trees)),
                                        TN_SHAPE(tn_tensor_dim(x, 0), f->trees));
    for (int64_t level = 0; level < f->depth && places; level++) {
        tn_scope *scope = tn_scope_begin();
        if (!scope) {
            return NULL;
        }
        tn_tensor *values = tn_gather(x, tn_take(features, places, 0), 1);
        tn_tensor *outcomes = outcome_of(call, values, tn_take(splits, places, 0));
        tn_tensor *entries = tn_add(tn_mul_scalar(places, TN_INT(OUTCOMES)), outcomes);
        tn_release(places);
        places = tn_escape(tn_take(next, entries, 0));
        tn_scope_end(scope);
    }
    return tn_sub_scalar(places, TN_INT(f->nodes));
}

/* Joins the weights [rows, trees] by their targets. A target that no tree reaches is 0. */
static tn_tensor *aggregate(const forest *f, const tn_tensor *weights, const tn_tensor *targets)
{
    node_call *call = f->call;
    int64_t function = int_attribute(call, "aggregate_function", SUM);
    tn_dtype dtype = tn_tensor_dtype(weights);
    tn_tensor *zeros =
        filled(call, TN_SHAPE(tn_tensor_dim(weights, 0), f->targets), TN_FLOAT(0), dtype);
    if (function == SUM || function == AVERAGE) {
        tn_tensor *sums = tn_scatter(zeros, targets, weights, 1, true);
        return function == SUM ? sums : tn_div_scalar(sums, TN_INT(f->trees));
    }
    tn_tensor *reached =
        tn_eq(tn_unsqueeze(targets, TN_AXES(2)), counting(call, f->targets, TN_I64));
    tn_scalar worst = TN_FLOAT(function == LEAST ? INFINITY : -INFINITY);
    tn_tensor *spread = tn_where(reached, tn_unsqueeze(weights, TN_AXES(2)),
                                 filled(call, TN_SHAPE_SCALAR, worst, dtype));
    tn_tensor *best = (function == LEAST ? tn_min : tn_max)(spread, TN_AXES(1), false);
    return tn_where(tn_any(reached, TN_AXES(1), false), best, zeros);
}

static tn_status map_tree_ensemble(node_call *call)
{
    forest f;
    TRY(expect_kind(call, 0, "X", TN_KIND_FLOAT));
    TRY(expect_rank(call, 0, "X", 2));
    TRY(read_forest(call, &f));
    tn_tensor *x = widened(input(call, 0)), *leaves = x ? find_leaves(&f, x) : NULL;
    TRY(leaves ? TN_OK : failed());
    tn_shape each = TN_SHAPE(f.leaves);
    tn_tensor *weights = tensor_of_doubles(call, f.leaf_weights, each, tn_tensor_dtype(x));
    weights = tn_take(weights, leaves, 0);
    TRY(weights ? TN_OK : failed());
    tn_tensor *y =
        aggregate(&f, weights, tn_take(tensor_of_ints(call, f.leaf_targets, each), leaves, 0));
    int64_t transform = int_attribute(call, "post_transform", NO_TRANSFORM);
    y = transform == SOFTMAX ? tn_softmax(y, 1) : transform == LOGISTIC ? tn_sigmoid(y) : y;
    return give(call, 0, as_dtype(y, onnx_type_dtype(input_type(call, 0))));
}

static const char *tree_ensemble_lack(const node_call *call)
{
    int64_t transform = int_attribute(call, "post_transform", NO_TRANSFORM);
    int64_t function = int_attribute(call, "aggregate_function", SUM);
    if (transform < NO_TRANSFORM || transform > LOGISTIC) {
        return "post_transform other than none, softmax or logistic";
    }
    return function < AVERAGE || function > MOST ? "an unknown aggregate_function" : NULL;
}

const op_mapping trees_mappings[] = {
    {"ai.onnx.ml.TreeEnsemble", map_tree_ensemble, INPUTS(1, 1),
     ATTRIBUTES(INT("aggregate_function"), INT("post_transform"), INT("n_targets"),
                REQUIRED(INTS, "tree_roots"), REQUIRED(INTS, "nodes_featureids"),
                REQUIRED(TENSOR, "nodes_modes"), REQUIRED(TENSOR, "nodes_splits"),
                REQUIRED(INTS, "nodes_truenodeids"), REQUIRED(INTS, "nodes_trueleafs"),
                REQUIRED(INTS, "nodes_falsenodeids"), REQUIRED(INTS, "nodes_falseleafs"),
                INTS("nodes_missing_value_tracks_true"), TENSOR("nodes_hitrates"),
                TENSOR("membership_values"), REQUIRED(INTS, "leaf_targetids"),
                REQUIRED(TENSOR, "leaf_weights")),
     .lack = tree_ensemble_lack},
    {0},
};
