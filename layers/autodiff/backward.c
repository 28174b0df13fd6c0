/* The way back: visits each node after all that use it, and sums the gradients that reach it. */
#include "autodiff/step.h"
#include "base/platform/float_modes.h"
#include "base/shape.h"
#include "ops/compose/compositions.h"
#include "tensor/copy/copy.h"
#include "tensor/order.h"
#include "tensor/scope.h"

#include <search.h>
#include <stdlib.h>
#include <tenon/tenon.h>

/* A node that the loss depends on. It holds the node and its gradients, outside every scope. */
typedef struct reached {
    node *node;
    struct reached *next; /* in the order in which they were found */
    int64_t waiting;      /* the edges to it whose gradient is still to come */
    tn_tensor *gradients[TN_MAX_OUTPUTS];
} reached;

/* After the walk it holds only the leaves. */
struct tn_gradients {
    void *tree; /* of `reached`, by node */
    reached *first, *last;
    size_t count;
    /* A heap of the nodes that have all of their gradients, shallowest first. So a short branch,
     * such as a weight's transpose in each turn of a loop, is finished before the next begins, and
     * its gradient does not pile up. */
    reached **ready;
    size_t ready_count;
};

static int by_node(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const reached *)left)->node;
    uintptr_t b = (uintptr_t)((const reached *)right)->node;
    return (a > b) - (a < b);
}

static void release_gradients(reached *item)
{
    for (int32_t i = 0; i < item->node->output_count; i++) {
        tn_release(item->gradients[i]);
        item->gradients[i] = NULL;
    }
}

/* The caller takes it out of the list. */
static void forget(tn_gradients *walk, reached *item)
{
    tdelete(item, &walk->tree, by_node);
    release_gradients(item);
    node_release(item->node);
    free(item);
}

static reached *find(const tn_gradients *walk, node *wanted)
{
    reached *const *found = tfind(&(reached){.node = wanted}, &walk->tree, by_node);
    return found ? *found : NULL;
}

static tn_status out_of_memory(void)
{
    return fail(TN_ERR_OUT_OF_MEMORY, "no host memory is left to walk the graph");
}

/* Counts one more edge to `target`. */
static tn_status reach(tn_gradients *walk, node *target)
{
    reached *item = malloc(sizeof *item);
    if (!item) {
        return out_of_memory();
    }
    *item = (reached){.node = target};
    reached *const *found = tsearch(item, &walk->tree, by_node);
    if (found && *found == item) {
        node_retain(target);
        *(walk->last ? &walk->last->next : &walk->first) = item;
        walk->last = item;
        walk->count++;
    } else {
        free(item);
    }
    if (!found) {
        return out_of_memory();
    }
    (*found)->waiting++;
    return TN_OK;
}

static tn_status reach_all(tn_gradients *walk, node *loss)
{
    TRY(reach(walk, loss));
    for (const reached *item = walk->first; item; item = item->next) {
        for (int32_t i = 0; i < item->node->edge_count; i++) {
            node *source = item->node->edges[i].source;
            TRY(source ? reach(walk, source) : TN_OK);
        }
    }
    walk->ready = (reached **)malloc(walk->count * sizeof(reached *));
    return walk->ready ? TN_OK : out_of_memory();
}

static bool goes_before(const reached *a, const reached *b)
{
    return a->node->depth < b->node->depth;
}

static void push_ready(tn_gradients *walk, reached *item)
{
    size_t at = walk->ready_count++;
    for (; at > 0 && goes_before(item, walk->ready[(at - 1) / 2]); at = (at - 1) / 2) {
        walk->ready[at] = walk->ready[(at - 1) / 2];
    }
    walk->ready[at] = item;
}

static reached *pop_ready(tn_gradients *walk)
{
    reached **heap = walk->ready;
    reached *top = heap[0];
    reached *last = heap[--walk->ready_count];
    size_t at = 0;
    for (size_t child = 1; child < walk->ready_count; at = child, child = 2 * at + 1) {
        child += child + 1 < walk->ready_count && goes_before(heap[child + 1], heap[child]);
        if (!goes_before(heap[child], last)) {
            break;
        }
        heap[at] = heap[child];
    }
    heap[at] = last;
    return top;
}

static tn_status accumulate(void *walk, const edge *to, tn_tensor *gradient)
{
    reached *item = find(walk, to->source);
    tn_tensor **total = &item->gradients[to->output];
    tn_tensor *earlier = *total;
    *total = tn_keep(earlier ? tn_add(earlier, gradient) : gradient);
    if (earlier) {
        tn_release(earlier);
        tn_release(gradient);
    }
    if (--item->waiting == 0 && item->node->edge_count > 0) {
        push_ready(walk, item);
    }
    return *total ? TN_OK : failed();
}

static tn_status visit_next(tn_gradients *walk)
{
    reached *item = pop_ready(walk);
    scope temporaries;
    scope_enter(&temporaries);
    tn_status status = step_back(item->node, item->gradients, accumulate, walk);
    scope_leave(&temporaries, NULL);
    if (status != TN_OK) {
        error_prefix("the gradient of %s", node_label(item->node).text);
    }
    release_gradients(item);
    return status;
}

/* A program may write to a leaf's gradient, so none is a broadcast or shares its storage. */
static tn_status make_own(tn_tensor **gradient)
{
    tn_tensor *shared = *gradient;
    recorder *graph = recorder_of(shared);
    if (!shared->dense || !storage_is_sole(shared->storage) || tensor_memory_is_read_only(shared)) {
        *gradient = tn_keep(graph ? graph->copy(graph, shared)
                                  : tensor_copy_in_order(shared->device, shared));
        tensor_showing(*gradient, tensor_shown_dtype(shared));
        tn_release(shared);
    }
    return *gradient ? TN_OK : failed();
}

static tn_status keep_only_leaves(tn_gradients *walk)
{
    for (reached **link = &walk->first; *link;) {
        reached *item = *link;
        if (item->node->edge_count > 0) {
            *link = item->next;
            forget(walk, item);
        } else {
            TRY(make_own(&item->gradients[0]));
            link = &item->next;
        }
    }
    return TN_OK;
}

static NOINLINE tn_status walk_back(tn_gradients *walk, const tn_tensor *loss)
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
    TRY(recorder_of(loss) ? TN_OK : tensor_check_real(loss));
    TRY(reach_all(walk, node_of(loss)));
    const tn_tensor *plain = tn_to_device(loss, loss->device->plain);
    tn_tensor *one = plain ? full_beside(plain, gradient_dtype(tensor_shown_dtype(loss)),
                                         tn_tensor_shape(loss), TN_INT(1))
                           : NULL;
    edge start = {.source = node_of(loss), .output = loss->history_output};
    TRY(one ? accumulate(walk, &start, one) : failed());
    while (walk->ready_count > 0) {
        TRY(visit_next(walk));
    }
    return keep_only_leaves(walk);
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
    float_modes callers = float_modes_enter();
    this_thread()->gradient_walks++;
    tn_status status = walk_back(walk, loss);
    this_thread()->gradient_walks--;
    float_modes_leave(callers);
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
        for (reached *item = gradients->first, *next = NULL; item; item = next) {
            next = item->next;
            forget(gradients, item);
        }
        free((void *)gradients->ready);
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
