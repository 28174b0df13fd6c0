#include "graph/record/copies.h"
#include "base/layout.h"
#include "base/shape.h"
#include "base/types/scalar.h"
#include "ops/families/join.h"
#include "tensor/copy/copy.h"

tn_status record_copy(tn_graph *self, const tn_view *from, value_kind kind, tn_view *to)
{
    tn_view source = *from;
    const tn_operand *layout = source.layout;
    int32_t value = graph_add_value(self, kind, layout->dtype, layout->rank, layout->dims);
    if (value == TN_NO_VALUE) {
        return failed();
    }
    *to = graph_whole_view(self, value);
    return graph_add_copy(self, *to, source, false);
}

tn_status record_fill(tn_graph *self, const tn_view *to, tn_scalar value, bool in_place)
{
    uint64_t code = 0;
    tn_operand scalar;
    tn_view from;
    TRY(scalar_encode(value, to->layout->dtype, &code));
    layout_init(&scalar, to->layout->dtype, 0, NULL);
    view_set_immediate(&scalar, &code);
    TRY(graph_view(self, TN_NO_VALUE, &scalar, &from));
    return graph_add_copy(self, *to, from, in_place);
}

tn_status record_copy_if_overlapping(tn_graph *self, tn_view *input, const tn_view *written)
{
    if (input->value != written->value || !input->layout->count || !written->layout->count) {
        return TN_OK;
    }
    byte_range read = layout_span(input->layout);
    byte_range write = layout_span(written->layout);
    bool apart = read.start + read.bytes <= write.start || write.start + write.bytes <= read.start;
    return apart ? TN_OK : record_copy(self, input, VALUE_TEMPORARY, input);
}

tn_status record_assign(tn_graph *self, const tn_view *to, tn_view from)
{
    int32_t extra = from.layout->rank - to->layout->rank;
    if (extra > 0) { /* leading axes of size 1, which no broadcast would remove */
        tn_operand fewer = *from.layout;
        layout_reshape(&fewer, to->layout->rank, from.layout->dims + extra);
        TRY(graph_view(self, from.value, &fewer, &from));
    }
    TRY(record_copy_if_overlapping(self, &from, to));
    return graph_add_copy(self, *to, from, true);
}

static tn_status narrow(tn_graph *self, const tn_view *whole, int32_t axis, int64_t start,
                        int64_t length, tn_view *part)
{
    tn_operand layout = *whole->layout;
    layout_narrow(&layout, axis, start, length, 1);
    return graph_view(self, whole->value, &layout, part);
}

typedef struct padded_value {
    tn_graph *graph;
    int32_t value;
} padded_value;

static tn_status record_border(void *context, const tn_operand *to, const tn_operand *from)
{
    const padded_value *padded = context;
    tn_view border;
    tn_view source;
    TRY(graph_view(padded->graph, padded->value, to, &border));
    TRY(graph_view(padded->graph, padded->value, from, &source));
    return record_assign(padded->graph, &border, source);
}

/* Peels the two borders off each axis in turn, which leaves the place of x. */
tn_status record_pad(tn_graph *self, const tn_view *to, const tn_view *x, const op_args *args)
{
    tn_view inside = *to;
    bool fills = args->attrs.border == TN_BORDER_CONSTANT;
    for (int32_t axis = 0; axis < x->layout->rank; axis++) {
        int64_t before = args->before.values[axis];
        int64_t size = x->layout->dims[axis];
        tn_view border;
        TRY(narrow(self, &inside, axis, 0, before, &border));
        TRY(fills ? record_fill(self, &border, args->value, true) : TN_OK);
        TRY(narrow(self, &inside, axis, before + size, args->after.values[axis], &border));
        TRY(fills ? record_fill(self, &border, args->value, true) : TN_OK);
        TRY(narrow(self, &inside, axis, before, size, &inside));
    }
    TRY(graph_add_copy(self, inside, *x, true));
    return fills ? TN_OK
                 : pad_copy_borders(args, to->layout, record_border,
                                    &(padded_value){self, to->value});
}

tn_status record_parts(tn_graph *self, const graph_node *concat)
{
    int32_t axis = (int32_t)concat->args->axis;
    int64_t start = 0;
    for (const tn_view *part = concat->views; part < node_outputs(concat); part++) {
        tn_view place;
        TRY(narrow(self, node_outputs(concat), axis, start, part->layout->dims[axis], &place));
        TRY(graph_add_copy(self, place, *part, true));
        start += part->layout->dims[axis];
    }
    return TN_OK;
}
