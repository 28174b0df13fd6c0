/* What each precision level makes of an op's strict tolerance. */
#include "tolerance/rules.h"

#include <math.h>

/* In eps of f32: the least that `reduced` allows is the eps of bf16, and the most is twice that. */
#define BF16_EPS 0x1p16F
#define REDUCED_FACTOR 512

/* What the fast forms of exp, log, tanh and the like keep to. */
#define FAST_MATH_RELATIVE 0x1p12F
#define FAST_MATH_ABSOLUTE 8

static bool is_math_function(const tolerance_rule *rule, tn_op op)
{
    return rule->flow == FLOW_MAPS && rule->match == TN_MATCH_NEAR && rule->absolute == 0 &&
           !op_rounds_once(op);
}

static tolerance_rule relaxed(tolerance_rule rule, tn_op op)
{
    if (is_math_function(&rule, op)) {
        bool is_periodic = op == TN_OP_SIN || op == TN_OP_COS || op == TN_OP_TAN;
        /* A logarithm turns a relative error of its input into an absolute one. Fast forms round
         * the input to reduce it, so near 1 they are off by what a relaxed input may be. */
        bool is_logarithm = op == TN_OP_LOG || op == TN_OP_LOG2 || op == TN_OP_LOG10;
        rule.absolute = is_logarithm ? RELAXED_FACTOR * rule.relative : FAST_MATH_ABSOLUTE;
        rule.relative = FAST_MATH_RELATIVE;
        rule.source = is_periodic ? ERROR_ANGLE : ERROR_FIXED;
        return rule;
    }
    if (rule.match != TN_MATCH_NEAR && op_rounds_once(op)) {
        rule.match = TN_MATCH_NEAR;
        rule.relative = 1;
    }
    if (rule.match == TN_MATCH_SIGNED || op == TN_OP_INDEX_ASSIGN) { /* that may be a scatter */
        rule.match = TN_MATCH_VALUE;
    }
    rule.relative *= RELAXED_FACTOR;
    rule.absolute *= RELAXED_FACTOR;
    rule.per_term *= RELAXED_FACTOR;
    if (op == TN_OP_BATCH_NORM) { /* its factor comes from a sqrt and a div */
        rule.absolute += 2 * FAST_MATH_RELATIVE;
    }
    if (op == TN_OP_LOGADDEXP) { /* in log1p(exp(x)) with x <= 0, the two errors have these parts */
        rule.absolute += (0.5F + (float)M_LN2) * FAST_MATH_RELATIVE;
    }
    return rule;
}

static float in_bf16(float strict)
{
    return fminf(fmaxf(strict * REDUCED_FACTOR, BF16_EPS), 2 * BF16_EPS);
}

/* A copy stays exact, unless it is of f32, which may be held in 16 bits. */
static tolerance_rule reduced(tolerance_rule strict, tn_op op, tn_dtype result)
{
    tolerance_rule rule = relaxed(strict, op);
    if (rule.match == TN_MATCH_SHAPE || (rule.match == TN_MATCH_BITS && result != TN_F32)) {
        return rule;
    }
    rule.match = TN_MATCH_NEAR;
    rule.relative = in_bf16(strict.relative);
    rule.per_term = strict.per_term > 0 ? BF16_EPS : 0;
    rule.absolute = strict.absolute > 1             ? in_bf16(strict.absolute)
                    : is_math_function(&strict, op) ? BF16_EPS / 8
                                                    : strict.absolute * REDUCED_FACTOR;
    if (op == TN_OP_ADD || op == TN_OP_SUB) {
        rule.absolute = BF16_EPS;
        rule.source = ERROR_OPERANDS;
    }
    if (op == TN_OP_BATCH_NORM) { /* it has several steps, though its strict bound is narrow */
        rule.relative = rule.absolute = 2 * BF16_EPS;
    }
    return rule;
}

tolerance_rule tolerance_rule_at(tolerance_rule strict, tn_op op, tn_precision level,
                                 tn_dtype result)
{
    return level == TN_PRECISION_STRICT    ? strict
           : level == TN_PRECISION_RELAXED ? relaxed(strict, op)
                                           : reduced(strict, op, result);
}

bool op_rounds_once(tn_op op)
{
    return op == TN_OP_ADD || op == TN_OP_SUB || op == TN_OP_MUL || op == TN_OP_SQUARE ||
           op == TN_OP_CAST || op == TN_OP_DEQUANTIZE;
}
