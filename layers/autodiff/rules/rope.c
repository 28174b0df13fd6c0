/* The gradient of rope, which is a rotation: the incoming gradient is turned back. */
#include "autodiff/rules/rules.h"
#include "ops/compose/operands.h"

static tn_tensor *rope(step *s, int32_t index)
{
    (void)index;
    const tn_attrs *attrs = &s->args->attrs;
    tn_tensor *back = tn_scalar_sub(TN_INT(0), as_dtype(s->x[1], TN_I64));
    return tn_rope(s->g, back, attrs->base, attrs->rotary_size, attrs->interleaved);
}

const gradient_rule rope_rules[] = {
    {TN_OP_ROPE, rope, {X1}, 0},
    {0},
};
