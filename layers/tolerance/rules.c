#include "tolerance/rules.h"
#include "base/error.h"
#include "base/precision.h"
#include "base/sized.h"
#include "ops/api/attribute_text.h"
#include "ops/api/call.h"
#include "ops/infer.h"
#include "ops/run/inputs.h"

#include <tenon/invoke.h>

/* clang-format off */
#define BITS {.match = TN_MATCH_BITS}
#define SIGNED {.match = TN_MATCH_SIGNED}
#define VALUE {.match = TN_MATCH_VALUE}
#define BOUND(r, a, t, from) {.match = TN_MATCH_NEAR, .relative = (r), .absolute = (a), \
                              .per_term = (t), .source = ERROR_##from}
#define NEAR(relative, absolute, source) BOUND(relative, absolute, 0, source)
#define RELATIVE(relative) NEAR(relative, 0, FIXED)
#define SUM(source) BOUND(8, 0, 2, source)
#define CHAIN(source) NEAR(256, 256, source)

/* A math function gets OpenCL's bound, which CUDA also meets, plus the reference's own 4 ULP. */
static const tolerance_rule by_op[TN_OP_COUNT] = {
    [TN_OP_TAN] = RELATIVE(9), [TN_OP_ATAN] = RELATIVE(9), [TN_OP_TANH] = RELATIVE(9),
    [TN_OP_ATANH] = RELATIVE(9), [TN_OP_ATAN2] = RELATIVE(10),
    [TN_OP_LOG10] = RELATIVE(10), [TN_OP_LOGADDEXP] = NEAR(8, 16, FIXED),
    [TN_OP_COPYSIGN] = SIGNED, [TN_OP_NEXTAFTER] = SIGNED,
    [TN_OP_ERF] = RELATIVE(20), [TN_OP_POW] = RELATIVE(20),
    [TN_OP_RECIP] = RELATIVE(3), [TN_OP_DIV] = RELATIVE(3), [TN_OP_FLOOR_DIV] = RELATIVE(3),
    [TN_OP_SQRT] = RELATIVE(4), [TN_OP_REM] = RELATIVE(1), [TN_OP_LEAKY_RELU] = RELATIVE(2),
    [TN_OP_SIGMOID] = CHAIN(ACTIVATION), [TN_OP_SOFTPLUS] = CHAIN(ACTIVATION),
    [TN_OP_SILU] = CHAIN(GATED), [TN_OP_GELU] = CHAIN(GATED),
    [TN_OP_FLOOR] = SIGNED, [TN_OP_CEIL] = SIGNED, [TN_OP_ROUND] = SIGNED, [TN_OP_TRUNC] = SIGNED,
    [TN_OP_ABS] = SIGNED, [TN_OP_NEG] = SIGNED, [TN_OP_SQUARE] = SIGNED,
    [TN_OP_ADD] = SIGNED, [TN_OP_SUB] = SIGNED, [TN_OP_MUL] = SIGNED,
    [TN_OP_SIGN] = VALUE, [TN_OP_RELU] = VALUE, [TN_OP_MAXIMUM] = VALUE, [TN_OP_MINIMUM] = VALUE,
    [TN_OP_NOT] = VALUE, [TN_OP_AND] = VALUE, [TN_OP_OR] = VALUE, [TN_OP_XOR] = VALUE,
    [TN_OP_SHL] = VALUE, [TN_OP_SHR] = VALUE,
    [TN_OP_SUM] = SUM(SUM), [TN_OP_CUMSUM] = SUM(RUNNING_SUM),
    [TN_OP_PROD] = NEAR(32, 0, FACTORS), [TN_OP_CUMPROD] = NEAR(32, 0, FACTORS),
    [TN_OP_MEAN] = NEAR(8, 2, MEAN), [TN_OP_AVG_POOL2D] = NEAR(8, 2, MEAN),
    [TN_OP_AVG_POOL] = NEAR(8, 2, MEAN), [TN_OP_CONV_TRANSPOSE] = SUM(WINDOW_GRADIENT),
    [TN_OP_VAR] = NEAR(256, 4, VARIANCE),
    [TN_OP_SOFTMAX] = NEAR(256, 1, SHARES), [TN_OP_LOG_SOFTMAX] = CHAIN(LOGITS),
    [TN_OP_INDEX_ADD] = VALUE, [TN_OP_SCATTER] = VALUE,
    [TN_OP_SCATTER_ND] = VALUE, [TN_OP_BATCH_NORM] = NEAR(16, 16, BATCH_NORM),
    [TN_OP_NORMAL] = NEAR(32, 128, FIXED), [TN_OP_ARANGE] = RELATIVE(2),
    [TN_OP_NORMAL_FROM] = NEAR(32, 128, FIXED),
    [TN_OP_EMPTY] = {.match = TN_MATCH_SHAPE},
};

/* For an op that has no row above: the rule if it has kernels, and the rule if it is defined by its
 * composition alone. A chain of ops that only move elements is as exact as one of them. */
static const struct { tolerance_rule plain, composite; } by_family[] = {
    [TN_FAMILY_NONE] = {CHAIN(UNKNOWN), CHAIN(UNKNOWN)},
    [TN_FAMILY_MAP] = {RELATIVE(8), CHAIN(GATED)},
    [TN_FAMILY_TEST] = {VALUE, VALUE},
    [TN_FAMILY_WHERE] = {SIGNED, CHAIN(GATED)},
    [TN_FAMILY_CLIP] = {VALUE, CHAIN(GATED)},
    [TN_FAMILY_CAST] = {SIGNED, SIGNED},
    [TN_FAMILY_REDUCE] = {VALUE, BOUND(256, 256, 2, UNKNOWN)},
    [TN_FAMILY_ARG_REDUCE] = {VALUE, VALUE},
    [TN_FAMILY_ALONG] = {VALUE, BOUND(256, 256, 2, UNKNOWN)},
    [TN_FAMILY_TAKE] = {SIGNED, CHAIN(UNKNOWN)},
    [TN_FAMILY_GATHER] = {SIGNED, CHAIN(UNKNOWN)},
    [TN_FAMILY_NONZERO] = {VALUE, VALUE},
    [TN_FAMILY_TRIANGLE] = {VALUE, CHAIN(UNKNOWN)},
    [TN_FAMILY_MATMUL] = {SUM(MATRIX_PRODUCT), BOUND(256, 256, 2, MATRIX_PRODUCT)},
    [TN_FAMILY_LINEAR] = {SUM(MATRIX_PRODUCT), BOUND(256, 256, 2, MATRIX_PRODUCT)},
    [TN_FAMILY_NORM] = {NEAR(128, 128, NORM), CHAIN(UNKNOWN)},
    [TN_FAMILY_CHANNEL_NORM] = {NEAR(128, 128, NORM), NEAR(128, 128, NORM)},
    [TN_FAMILY_RESIZE] = {NEAR(8, 32, RESIZE), NEAR(8, 32, RESIZE)},
    [TN_FAMILY_GRID_SAMPLE] = {NEAR(8, 32, GRID_SAMPLE), NEAR(8, 32, GRID_SAMPLE)},
    [TN_FAMILY_INDEX_ND] = {SIGNED, SIGNED},
    [TN_FAMILY_ATTENTION] = {CHAIN(ATTENTION), CHAIN(ATTENTION)},
    [TN_FAMILY_CONV] = {SUM(CONVOLUTION), BOUND(256, 256, 2, CONVOLUTION)},
    [TN_FAMILY_POOL] = {VALUE, CHAIN(UNKNOWN)},
    [TN_FAMILY_LOSS] = {CHAIN(LOGITS), CHAIN(UNKNOWN)},
    [TN_FAMILY_RANDOM] = {BITS, CHAIN(FIXED)},
    [TN_FAMILY_COPY] = {BITS, BITS},
    [TN_FAMILY_JOIN] = {BITS, BITS},
    [TN_FAMILY_VIEW] = {BITS, BITS},
    [TN_FAMILY_CREATE] = {BITS, CHAIN(FIXED)},
    [TN_FAMILY_QUANTIZE] = {VALUE, VALUE},
    [TN_FAMILY_DEQUANTIZE] = {VALUE, CHAIN(FIXED)},
    [TN_FAMILY_INDEX_ASSIGN] = {BITS, BITS},
    [TN_FAMILY_ATTENTION_UP_TO] = {CHAIN(ATTENTION), CHAIN(ATTENTION)},
    [TN_FAMILY_ROPE] = {NEAR(8, 128, ROTATION), CHAIN(ROTATION)},
    [TN_FAMILY_RANDOM_FROM] = {BITS, CHAIN(FIXED)},
    [TN_FAMILY_DROPOUT] = {RELATIVE(4), RELATIVE(4)},
    [TN_FAMILY_MATMUL_INT8] = {VALUE, VALUE},
    [TN_FAMILY_CONV_INT8] = {VALUE, VALUE},
    [TN_FAMILY_CONV_GRADIENT] = {SUM(WINDOW_GRADIENT), CHAIN(UNKNOWN)},
    [TN_FAMILY_POOL_GRADIENT] = {SUM(WINDOW_GRADIENT), CHAIN(UNKNOWN)},
    [TN_FAMILY_ATTENTION_GRADIENT] = {CHAIN(ATTENTION_GRADIENT), CHAIN(ATTENTION_GRADIENT)},
    [TN_FAMILY_CONV_ND] = {SUM(CONVOLUTION), SUM(CONVOLUTION)},
    [TN_FAMILY_POOL_ND] = {VALUE, VALUE},
    [TN_FAMILY_SEARCH] = {VALUE, VALUE},
};
/* clang-format on */

/* These ops are exact on the small whole numbers that `tenon check` gives them. On other data, the
 * order in which they add the values of a repeated index shows. */
static bool adds_in_any_order(const tn_comparison *call)
{
    if ((call->op == TN_OP_SCATTER || call->op == TN_OP_SCATTER_ND) && call->attrs) {
        tn_attrs attrs;
        sized_read(&attrs, sizeof attrs, call->attrs);
        return attrs.add || attrs.reduction == TN_REDUCTION_ADD ||
               attrs.reduction == TN_REDUCTION_MUL;
    }
    return call->op == TN_OP_INDEX_ADD;
}

static data_flow flow_of(tn_op_family family, const tolerance_rule *rule)
{
    switch (family) {
    case TN_FAMILY_MAP:
    case TN_FAMILY_TEST:
    case TN_FAMILY_CLIP:
    case TN_FAMILY_CAST:
    case TN_FAMILY_DROPOUT:
        return FLOW_MAPS;
    case TN_FAMILY_TRIANGLE:
    case TN_FAMILY_GATHER:
    case TN_FAMILY_INDEX_ND:
    case TN_FAMILY_TAKE:
    case TN_FAMILY_WHERE:
        return rule->match == TN_MATCH_NEAR ? FLOW_ADDS : FLOW_MOVES;
    default:
        return rule->match == TN_MATCH_BITS   ? FLOW_MOVES
               : rule->match == TN_MATCH_NEAR ? FLOW_ADDS
                                              : FLOW_ORDERS;
    }
}

static tn_status rule_of(tn_op op, tolerance_rule *rule)
{
    tn_op_info info = {.size = sizeof info};
    if (op != TN_OP_NONE) {
        const char *name = tn_op_name(op);
        TRY(name ? tn_op_describe(name, &info)
                 : fail(TN_ERR_INVALID_ARGUMENT, "expected an op's number, got %d", (int)op));
    }
    *rule = by_op[op];
    if (!rule->match && info.family < sizeof by_family / sizeof by_family[0]) {
        *rule = info.composite ? by_family[info.family].composite : by_family[info.family].plain;
    }
    rule->flow = flow_of(info.family, rule);
    return rule->match
               ? TN_OK
               : fail(TN_ERR_UNSUPPORTED_OP, "%s's family has no tolerance", tn_op_name(op));
}

/* No bound of an op that maps or creates elements depends on its attributes. */
static tn_status parse_attributes(judged_call *self)
{
    tn_comparison *call = &self->call;
    if (!call->attributes || !call->op || !call->input_count || self->rule.flow == FLOW_MAPS) {
        return TN_OK;
    }
    int32_t count = 0;
    while (call->attributes[count]) {
        count++;
    }
    op_request request;
    self->parsed = (op_args){0};
    request_init(&request, call->op, call->inputs, call->input_count, &self->parsed);
    TRY(call_check_counts(&request, TN_MAX_OUTPUTS));
    TRY(inputs_carry_failure(&request) ? failed() : inputs_check(&request));
    TRY(attributes_parse(&request, call->attributes, count));
    TRY(op_infer(&request));
    self->parsed.attrs.size = sizeof self->parsed.attrs;
    call->attrs = &self->parsed.attrs;
    call->axes = op_table[call->op].family == TN_FAMILY_REDUCE ? &self->parsed.axes : NULL;
    return TN_OK;
}

tn_status judged_call_read(judged_call *self, const tn_comparison *theirs)
{
    tn_comparison *call = &self->call;
    if (!theirs || theirs->size <= sizeof theirs->size) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "expected a comparison with its size set, as in {.size = sizeof call}");
    }
    sized_read(call, sizeof *call, theirs);
    if (call->attrs && call->attrs->size <= sizeof call->attrs->size) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected attributes with their size set, or NULL");
    }
    if (call->terms < 0 || call->input_count < 0 || (call->input_count > 0 && !call->inputs)) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "expected counts of 0 or more, and an array for the inputs that are counted");
    }
    if (!precision_is_known(call->precision)) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected a precision level, got %d",
                    (int)call->precision);
    }
    TRY(rule_of(call->op, &self->rule));
    TRY(parse_attributes(self));
    if (call->input_count > 0 && adds_in_any_order(call)) {
        self->rule = call->op == TN_OP_SCATTER_ND ? (tolerance_rule)NEAR(8, 2, TUPLE_REDUCTION)
                                                  : (tolerance_rule)SUM(SCATTERED_SUM);
        self->rule.flow = FLOW_ADDS;
    }
    return TN_OK;
}

tn_status tn_op_tolerance(const tn_comparison *call, tn_tolerance *tolerance)
{
    judged_call own;
    TRY(named_status(judged_call_read(&own, call), __func__));
    tolerance_rule rule = tolerance_rule_at(own.rule, own.call.op, own.call.precision, TN_F32);
    const tn_tolerance stated = {.match = rule.match,
                                 .relative = rule.relative,
                                 .absolute = rule.absolute,
                                 .per_term = rule.per_term};
    return sized_write(__func__, tolerance, &stated, sizeof stated);
}
