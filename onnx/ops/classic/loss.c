/* The losses of classifiers. */
#include "ops/basic/norms.h"
#include "ops/checks.h"

enum { SCORES, CLASSES, WEIGHTS };
enum { MEAN, SUM, NONE };
enum { OF_LOG_PROBABILITIES, OF_LOGITS };

static tn_status check_loss(const node_call *call)
{
    tn_shape scores = input_shape(call, SCORES);
    TRY(expect_kind(call, SCORES, "the input", TN_KIND_FLOAT));
    TRY(expect_kind(call, CLASSES, "the target", TN_KIND_INT));
    if (scores.rank < 2) {
        return misfit("the input has rank %d, but needs a batch and classes", scores.rank);
    }
    TRY(expect_shape(call, WEIGHTS, "the weight", TN_SHAPE(scores.dims[1])));
    scores.dims[1] = scores.dims[0];
    return expect_shape(call, CLASSES, "the target",
                        tn_shape_make(scores.rank - 1, scores.dims + 1));
}

static tn_status map_loss(node_call *call)
{
    TRY(check_loss(call));
    tn_dtype dtype = onnx_type_dtype(input_type(call, SCORES));
    tn_tensor *logs = widened(input(call, SCORES));
    if (call_variant(call) == OF_LOGITS) {
        logs = precise_log_softmax(logs, 1);
        TRY(has_output(call, 1) ? give(call, 1, as_dtype(logs, dtype)) : TN_OK);
    }
    tn_tensor *classes = as_dtype(input(call, CLASSES), TN_I64);
    tn_tensor *counts = filled(call, input_shape(call, CLASSES), TN_TRUE, TN_BOOL);
    if (find_attribute(call, "ignore_index")) {
        counts = tn_ne_scalar(classes, TN_INT(int_attribute(call, "ignore_index", 0)));
        classes = tn_where(counts, classes, filled(call, TN_SHAPE_SCALAR, TN_INT(0), TN_I64));
    }
    tn_tensor *picked = tn_gather(logs, tn_unsqueeze(classes, TN_AXES(1)), 1);
    tn_tensor *losses = tn_neg(tn_squeeze(picked, TN_AXES(1)));
    TRY(losses ? TN_OK : failed());
    tn_tensor *zero = filled(call, TN_SHAPE_SCALAR, TN_FLOAT(0), tn_tensor_dtype(logs));
    tn_tensor *weights = filled(call, TN_SHAPE_SCALAR, TN_FLOAT(1), tn_tensor_dtype(logs));
    if (has_input(call, WEIGHTS)) {
        weights = tn_take(widened(input(call, WEIGHTS)), classes, 0);
        losses = tn_mul(losses, weights);
    }
    losses = tn_where(counts, losses, zero);
    int32_t reduction = choice_attribute(call, "reduction");
    if (reduction != NONE) {
        losses = tn_sum(losses, TN_ALL_AXES, false);
    }
    if (reduction == MEAN) {
        losses = tn_div(losses, tn_sum(tn_where(counts, weights, zero), TN_ALL_AXES, false));
    }
    return give(call, 0, as_dtype(losses, dtype));
}

#define LOSS_ATTRIBUTES ATTRIBUTES(INT("ignore_index"), CHOICE("reduction", "mean", "sum", "none"))

const op_mapping loss_mappings[] = {
    {"NegativeLogLikelihoodLoss", map_loss, INPUTS(2, 3), LOSS_ATTRIBUTES,
     .variant = OF_LOG_PROBABILITIES},
    {"SoftmaxCrossEntropyLoss", map_loss, INPUTS(2, 3), OUTPUTS(2), LOSS_ATTRIBUTES,
     .variant = OF_LOGITS},
    {0},
};
