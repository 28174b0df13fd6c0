/* gelu and silu, each of which is x times a gate that is a function of a polynomial in x. */
#include "graph/passes/forms/match.h"
#include "graph/passes/rewrite.h"

#include <math.h>
#include <tenon/ops.h>

enum { TERMS = 4, MOST_LEVELS = 6 };

typedef struct cubic {
    double terms[TERMS]; /* the constant first */
} cubic;

static bool multiply(cubic *a, cubic b)
{
    cubic result = {{0}};
    for (int i = 0; i < TERMS; i++) {
        for (int j = 0; j < TERMS; j++) {
            double term = a->terms[i] * b.terms[j];
            if (i + j < TERMS) {
                result.terms[i + j] += term;
            } else if (term != 0) {
                return false;
            }
        }
    }
    *a = result;
    return true;
}

static bool is_constant(const cubic *p)
{
    return p->terms[1] == 0 && p->terms[2] == 0 && p->terms[3] == 0;
}

static bool apply(tn_op op, cubic *a, cubic b)
{
    cubic base = *a;
    switch (op) {
    case TN_OP_ADD:
    case TN_OP_SUB:
        for (int i = 0; i < TERMS; i++) {
            a->terms[i] += op == TN_OP_ADD ? b.terms[i] : -b.terms[i];
        }
        return true;
    case TN_OP_NEG:
        return multiply(a, (cubic){{-1}});
    case TN_OP_MUL:
        return multiply(a, b);
    case TN_OP_SQUARE:
        return multiply(a, base);
    case TN_OP_DIV:
        return is_constant(&b) && multiply(a, (cubic){{1 / b.terms[0]}});
    case TN_OP_POW:
        return is_constant(&b) && multiply(a, base) &&
               (b.terms[0] == 2 || (b.terms[0] == 3 && multiply(a, base)));
    default:
        return false;
    }
}

static bool match_cubic(const matcher *m, const tn_view *view, const tn_view *x, int levels,
                        cubic *out)
{
    *out = (cubic){{0}};
    if (views_equal(view, x)) {
        out->terms[1] = 1;
        return true;
    }
    if (match_number(m, view, &out->terms[0])) {
        return true;
    }
    const graph_node *node = levels > 0 ? match_source(m, view) : NULL;
    cubic second = {{0}};
    return node && op_table[node->op].family == TN_FAMILY_MAP &&
           match_cubic(m, &node->views[0], x, levels - 1, out) &&
           (node->input_count == 1 || match_cubic(m, &node->views[1], x, levels - 1, &second)) &&
           apply(node->op, out, second);
}

/* Whether `view` is `op` of linear * x + cube * x^3. */
static bool is_gate(const matcher *m, const tn_view *view, tn_op op, const tn_view *x,
                    double linear, double cube)
{
    const graph_node *node = match_op(m, view, op);
    cubic found;
    return node && match_cubic(m, &node->views[0], x, MOST_LEVELS, &found) && found.terms[0] == 0 &&
           found.terms[2] == 0 && is_about(m, found.terms[1], linear) &&
           is_about(m, found.terms[3], cube);
}

/* Whether `view` is c * (1 + t), however that is written. If so, it gives c and t. */
static const tn_view *match_one_plus(const matcher *m, const tn_view *view, double *c)
{
    const tn_view *rest = match_offset(m, view, c);
    product scaled;
    return rest && match_product_view(m, rest, &scaled) && scaled.count == 1 &&
                   !scaled.divides[0] && scaled.coefficient == *c
               ? scaled.factors[0]
               : NULL;
}

typedef enum activation { NOT_ONE, SILU, GELU, GELU_BY_TANH } activation;

static activation classify(const matcher *m, const product *whole, int32_t x_at)
{
    const double inner = sqrt(M_2_PI);
    const double cube = inner * 0.044715;
    const tn_view *x = whole->factors[x_at];
    const tn_view *gate = whole->factors[1 - x_at];
    bool divides = whole->divides[1 - x_at];
    double c = 1;
    const tn_view *t = match_one_plus(m, gate, &c);
    if (t && divides) {
        return whole->coefficient == c && is_gate(m, t, TN_OP_EXP, x, -1, 0) ? SILU : NOT_ONE;
    }
    if (t && whole->coefficient * c == 0.5) {
        return is_gate(m, t, TN_OP_ERF, x, M_SQRT1_2, 0)   ? GELU
               : is_gate(m, t, TN_OP_TANH, x, inner, cube) ? GELU_BY_TANH
                                                           : NOT_ONE;
    }
    if (divides || whole->coefficient != 1) {
        return NOT_ONE;
    }
    return is_gate(m, gate, TN_OP_SIGMOID, x, 1, 0)                  ? SILU
           : is_gate(m, gate, TN_OP_SIGMOID, x, 2 * inner, 2 * cube) ? GELU_BY_TANH
                                                                     : NOT_ONE;
}

tn_status form_activation(const matcher *m)
{
    product whole;
    if (!match_product(m, m->root, &whole) || whole.count != 2) {
        return TN_DECLINED;
    }
    for (int32_t x_at = 0; x_at < 2; x_at++) {
        const tn_view *x = whole.factors[x_at];
        activation found = !whole.divides[x_at] && views_have_one_shape(x, node_outputs(m->root))
                               ? classify(m, &whole, x_at)
                               : NOT_ONE;
        if (found != NOT_ONE && device_knows(m, found == SILU ? TN_OP_SILU : TN_OP_GELU)) {
            const tn_tensor *input = rewrite_input(m->graph, x);
            return rewrite_output(m->graph, node_outputs(m->root),
                                  found == SILU ? tn_silu(input)
                                                : tn_gelu(input, found == GELU_BY_TANH));
        }
    }
    return TN_DECLINED;
}
