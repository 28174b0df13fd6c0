#include "tolerance/unjudged.h"
#include "base/op_table.h"
#include "base/types/dtype.h"
#include "tolerance/floats.h"

#include <math.h>

static bool is_unusual(double value, float_limits range)
{
    return value != 0 && !(fabs(value) >= range.smallest && fabs(value) <= range.largest);
}

/* A sum loses nothing by a tiny term, and models mask their logits with -inf. */
static bool spoils_a_sum(double value, float_limits range)
{
    return !(value <= range.largest);
}

static bool has_any(tn_host_view x, bool (*test)(double, float_limits), float_limits range)
{
    for (int64_t i = 0; i < x.length; i++) {
        if (test(view_real(x, i), range)) {
            return true;
        }
    }
    return false;
}

void mark_unjudged(const measurement *m, const tolerance_rule *rule)
{
    if (rule->flow == FLOW_MOVES) {
        return; /* such an input shows in the result itself */
    }
    for (const measured_input *x = m->inputs; x < m->inputs + MAX_MEASURED_INPUTS; x++) {
        if (!dtype_in(x->values.dtype, TN_DTYPES_FLOAT)) {
            continue;
        }
        float_limits range = judged_range(x->values.dtype, m->precision);
        if (rule->flow == FLOW_MAPS && x->values.length == m->expected.length) {
            for (int64_t i = 0; i < x->values.length; i++) {
                if (is_unusual(view_real(x->values, i), range)) {
                    m->out->scales[i] = INFINITY;
                }
            }
        } else if (has_any(x->values, rule->flow == FLOW_ADDS ? spoils_a_sum : is_unusual, range)) {
            scale_all(m, INFINITY);
        }
    }
}
