/* assign and cast, as reorders. */
#include "compile/fusion.h"
#include "compile/primitive.h"
#include "compile/values.h"
#include "layout.h"
#include "ops/ops.h"

void assign_steps(builder *b)
{
    const tn_view *from = b->node->inputs[0], *to = b->node->outputs[0];
    region *source = values_row_major(b, from);
    values_copy(b, values_row_major(b, to), *to->layout, source,
                layout_broadcast(from->layout, to->layout->rank, to->layout->dims));
    b->holdings[to->value].is_made = true;
}

void cast_steps(builder *b)
{
    const tn_view *x = b->node->inputs[0];
    const int64_t count = x->layout->count;
    const tn_operand from = layout_dense(x->layout, 1, &count);
    const tn_operand to = layout_dense(b->node->outputs[0]->layout, 1, &count);
    step made = {.kind = dnnl_reorder, .threads = builder_threads(b, (double)count)};
    made.tensors[SOURCE] = values_dense(b, x, x->layout, &from);
    made.tensors[RESULT].desc = desc_dense(b, &to);
    finish_plain(b, &made, primitive_propose(b, &made));
}
