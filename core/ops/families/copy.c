/* Copies of bits: assign and contiguous. */
#include "ops/families/copy.h"
#include "base/layout.h"
#include "base/shape.h"
#include "ops/families/checks.h"

bool source_spread_over(tn_operand *source, const tn_operand *to)
{
    int32_t extra = source->rank - to->rank;
    if (extra > 0 && shape_product(source->dims, 0, extra) == 1) {
        tn_shape rest = tn_shape_make(to->rank, source->dims + extra);
        layout_reshape(source, rest.rank, rest.dims);
    }
    return layout_broadcast(source, to->rank, to->dims);
}

tn_status rule_check_destination(const tn_tensor *to)
{
    if (to->quantized) {
        return fail(TN_ERR_READ_ONLY, "the destination is quantized, and so cannot be written to; "
                                      "quantize the new values");
    }
    if (to->storage->read_only && recorder_of(to)) {
        return fail(TN_ERR_READ_ONLY,
                    "the destination is a graph's input, or state whose memory is read-only; write "
                    "to a copy from tn_graph_local, or to writable state from tn_graph_state");
    }
    if (tensor_memory_is_read_only(to)) {
        return fail(TN_ERR_READ_ONLY,
                    "the destination's memory is read-only%s; assign to a copy of it, which a cast "
                    "to its own dtype makes",
                    to->storage->read_only ? "" : ", since tn_freeze was called on it");
    }
    if (layout_overlaps_itself(&to->view)) {
        return fail(TN_ERR_READ_ONLY,
                    "the destination %s overlaps itself, as a broadcast does; assign to the "
                    "tensor that it is a view of",
                    SHAPE_TEXT(to->view));
    }
    return TN_OK;
}

static tn_status infer(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    bool writes = op_has(request->op, OP_WRITES);
    TRY(writes ? rule_check_destination(request->inputs[0]) : TN_OK);
    TRY(rule_take_dtype(request, 0, request->input_count));
    rule_set_shape_of(request, x);
    if (!writes) {
        return TN_OK;
    }
    tn_operand source;
    layout_copy(&source, input_view(request, 1));
    if (!source_spread_over(&source, x)) {
        return fail(TN_ERR_SHAPE, "expected a source that broadcasts to %s, got %s", SHAPE_TEXT(*x),
                    SHAPE_TEXT(*input_view(request, 1)));
    }
    return TN_OK;
}

const op_family copy_family = {.infer = infer};
