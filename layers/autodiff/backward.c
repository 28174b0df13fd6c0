/* The way back: visits each node after all that use it, and sums the gradients that reach it. */
#include "autodiff/step.h"
#include "base/shape.h"
#include "tensor/copy/copy.h"
#include "tensor/scope.h"

#include <search.h>
#include <stdlib.h>
#include <tenon/tenon.h>

/* A node that gradients have reached. It holds the node and them, outside every scope. */
typedef struct reached {
    node *node;
    tn_tensor *gradients[TN_MAX_OUTPUTS];
} reached;

/* Once the queue is empty, the tree holds only the leaves. */
struct tn_gradients {
    void *tree;      /* of `reached`, by node */
    reached **queue; /* a heap, deepest first, of those that are not leaves */
    size_t queued, capacity;
};

static int by_node(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const reached *)left)->node;
    uintptr_t b = (uintptr_t)((const reached *)right)->node;
    return (a > b) - (a < b);
}

static void free_reached(void *item)
{
    reached *self = item;
    for (int32_t i = 0; i < TN_MAX_OUTPUTS; i++) {
        tn_release(self->gradients[i]);
    }
    node_release(self->node);
    free(self);
}

static reached *find(const tn_gradients *walk, node *wanted)
{
    reached *const *found = tfind(&(reached){.node = wanted}, &walk->tree, by_node);
    return found ? *found : NULL;
}

static bool enqueue(tn_gradients *walk, reached *item)
{
    if (walk->queued == walk->capacity) {
        reached **queue =
            reallocarray((void *)walk->queue, 2 * walk->capacity + 16, sizeof(reached *));
        if (!queue) {
            return false;
        }
        walk->queue = queue;
        walk->capacity = 2 * walk->capacity + 16;
    }
    size_t at = walk->queued++;
    for (; at > 0 && walk->queue[(at - 1) / 2]->node->depth < item->node->depth;
         at = (at - 1) / 2) {
        walk->queue[at] = walk->queue[(at - 1) / 2];
    }
    walk->queue[at] = item;
    return true;
}

static reached *dequeue(tn_gradients *walk)
{
    reached **queue = walk->queue;
    reached *deepest = queue[0];
    reached *last = queue[--walk->queued];
    size_t at = 0;
    for (size_t child = 1; child < walk->queued; at = child, child = 2 * at + 1) {
        child +=
            child + 1 < walk->queued && queue[child + 1]->node->depth > queue[child]->node->depth;
        if (queue[child]->node->depth <= last->node->depth) {
            break;
        }
        queue[at] = queue[child];
    }
    queue[at] = last;
    return deepest;
}

static reached *reach(tn_gradients *walk, node *target)
{
    reached *item = find(walk, target);
    if (item) {
        return item;
    }
    if ((item = calloc(1, sizeof *item))) {
        item->node = node_retain(target);
        if (!tsearch(item, &walk->tree, by_node)) {
            free_reached(item);
        } else if (target->edge_count == 0 || enqueue(walk, item)) {
            return item;
        }
    }
    return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left to walk the graph");
}

static tn_status accumulate(void *walk, const edge *to, tn_tensor *gradient)
{
    reached *item = reach(walk, to->source);
    if (!item) {
        return failed();
    }
    tn_tensor **total = &item->gradients[to->output];
    tn_tensor *earlier = *total;
    *total = tn_keep(earlier ? tn_add(earlier, gradient) : gradient);
    tn_release(earlier);
    return *total ? TN_OK : failed();
}

static tn_status visit_next(tn_gradients *walk)
{
    reached *item = dequeue(walk);
    scope temporaries;
    tdelete(item, &walk->tree, by_node);
    scope_enter(&temporaries);
    tn_status status = step_back(item->node, item->gradients, accumulate, walk);
    scope_leave(&temporaries, NULL);
    if (status != TN_OK) {
        error_prefix("the gradient of %s", node_label(item->node).text);
    }
    free_reached(item);
    return status;
}

/* A program may write to a leaf's gradient, so none is a broadcast or shares its storage. */
static void make_own(const void *slot, VISIT order, void *context)
{
    tn_status *status = context;
    tn_tensor **gradient = &(*(reached *const *)slot)->gradients[0];
    if ((order == postorder || order == leaf) && *status == TN_OK &&
        !((*gradient)->dense && storage_is_sole((*gradient)->storage))) {
        tn_tensor *shared = *gradient;
        *gradient = tn_keep(tensor_copy_of(shared->device, &shared->view));
        *status = *gradient ? TN_OK : failed();
        tn_release(shared);
    }
}

static tn_status walk_back(tn_gradients *walk, const tn_tensor *loss)
{
    if (!loss->history) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "expected a loss computed from a tensor of tn_require_grad, got an untracked "
                    "one on %s",
                    loss->device->name);
    }
    if (loss->view.count != 1) {
        return fail(TN_ERR_SHAPE,
                    "expected a loss of one element, got shape %s; take its sum or mean",
                    SHAPE_TEXT(loss->view));
    }
    TRY(tensor_check_real(loss));
    tn_tensor *one =
        tn_ones(tn_tensor_shape(loss), TN_OPTIONS(.device = loss->device->plain,
                                                  .dtype = gradient_dtype(loss->view.dtype)));
    edge start = {.source = node_of(loss), .output = loss->history_output};
    tn_status status = one ? accumulate(walk, &start, one) : failed();
    while (status == TN_OK && walk->queued > 0) {
        status = visit_next(walk);
    }
    twalk_r(walk->tree, make_own, &status);
    return status;
}

tn_gradients *tn_backward(const tn_tensor *loss)
{
    if (!tensor_given(loss, __func__)) {
        return NULL;
    }
    tn_gradients *walk = calloc(1, sizeof *walk);
    if (!walk) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "%s: no host memory is left", __func__);
    }
    scope temporaries;
    scope_enter(&temporaries);
    tn_status status = walk_back(walk, loss);
    scope_leave(&temporaries, NULL);
    if (status != TN_OK) {
        tn_gradients_release(walk);
        return named_result(NULL, __func__);
    }
    return walk;
}

void tn_gradients_release(tn_gradients *gradients)
{
    if (gradients) {
        tdestroy(gradients->tree, free_reached);
        free((void *)gradients->queue);
        free(gradients);
    }
}

tn_tensor *tn_grad(const tn_gradients *gradients, const tn_tensor *leaf_tensor)
{
    if (!tensor_given(leaf_tensor, __func__) || !gradients) {
        return null_handle_null(__func__);
    }
    node *wanted = node_of(leaf_tensor);
    if (!wanted || wanted->edge_count > 0) {
        return fail_null(TN_ERR_INVALID_ARGUMENT,
                         "%s: expected a tensor from tn_require_grad, got %s", __func__,
                         wanted ? "the result of an op" : "an untracked one");
    }
    const reached *found = find(gradients, wanted);
    return found
               ? tensor_alias(found->gradients[0])
               : fail_null(TN_ERR_INVALID_ARGUMENT, "%s: the loss does not depend on this leaf, %s",
                           __func__, SHAPE_TEXT(leaf_tensor->view));
}
