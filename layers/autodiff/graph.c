#include "autodiff/graph.h"

#include <stdlib.h>
#include <tenon/scope.h>

/* A list instead of recursion, since a graph may be as deep as memory allows. */
static void destroy(refcounted *base)
{
    for (node *dying = (node *)base; dying;) {
        node *self = dying;
        dying = self->next_dying;
        for (int32_t i = 0; i < self->edge_count; i++) {
            node *source = self->edges[i].source;
            tn_release(self->edges[i].saved.tensor);
            if (source && refcount_drop(&source->base.base)) {
                source->next_dying = dying;
                dying = source;
            }
        }
        for (int32_t i = 0; i < self->output_count; i++) {
            tn_release(self->outputs[i].tensor);
        }
        free(self->args);
        free(self);
    }
}

/* A copy on another twin passes its gradient back unchanged, as contiguous does. The phantom keeps
 * the runtime of the first device alive until then. */
static tn_status follow(const tn_tensor *from, tn_tensor *copy)
{
    node *move = node_new(TN_OP_CONTIGUOUS, 1);
    if (!move) {
        return failed();
    }
    node_connect(move, 0, from);
    tn_tensor *anchor = tensor_new_phantom(from->device->plain,
                                           from->quantized ? TN_U8 : from->view.dtype, 0, NULL);
    move->edges[0].saved.tensor = anchor ? tn_keep(anchor) : NULL;
    node_track(move, 0, copy);
    node_release(move);
    return anchor ? TN_OK : failed();
}

node *node_new(tn_op op, int32_t edge_count)
{
    node *self = calloc(1, sizeof *self + (size_t)edge_count * sizeof(edge));
    if (!self) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left to record the op");
    }
    self->base = (history){{1, destroy}, follow};
    self->op = op;
    self->output_count = 1;
    self->edge_count = edge_count;
    return self;
}

node *node_retain(node *self)
{
    refcount_retain(&self->base.base);
    return self;
}

void node_release(node *self)
{
    refcount_release(self ? &self->base.base : NULL);
}

void node_connect(node *self, int32_t index, const tn_tensor *operand)
{
    node *source = node_of(operand);
    self->edges[index] = (edge){.source = source ? node_retain(source) : NULL,
                                .output = source ? operand->history_output : 0,
                                .dtype = operand->view.dtype,
                                .narrowed = operand->narrowed,
                                .device = operand->device->plain,
                                .shape = tn_tensor_shape(operand)};
    if (source && source->depth >= self->depth) {
        self->depth = source->depth + 1;
    }
}

void node_track(node *self, int32_t output, tn_tensor *tensor)
{
    tensor->history = &node_retain(self)->base;
    tensor->history_output = output;
}

tn_status value_save(saved_value *saved, const tn_tensor *tensor)
{
    saved->tensor = tensor_hold(tensor);
    return saved->tensor ? tensor_take_stamp(saved->tensor, &saved->stamp) : failed();
}

op_label node_label(const node *self)
{
    return op_label_of(self->op, self->side, self->custom);
}
