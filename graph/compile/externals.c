#include "graph/compile/externals.h"
#include "base/shape.h"
#include "graph/ir/usage.h"
#include "tensor/overlap.h"

#include <stdlib.h>

typedef struct survey {
    tn_graph *graph;
    value_usage *usage;
    extent_list extents;  /* by the numbers of their values */
    int32_t *merged_into; /* for each value, one more than the value that replaces it, or 0 */
} survey;

static bool is_written(const survey *self, const extent *each)
{
    return self->usage[each->number].last_change != NO_NODE;
}

/* State counts even if no node touches it, because it was declared. */
static tn_status list_extents(survey *self)
{
    for (int32_t i = 0; i < self->graph->values.count; i++) {
        const graph_value *value = &self->graph->values.items[i];
        if (value->tensor && (value->kind == VALUE_STATE || self->usage[i].first != NO_NODE)) {
            TRY(extents_add(&self->extents, value->tensor, i));
        }
    }
    extents_sort(&self->extents);
    return TN_OK;
}

/* For two extents that share bytes, of which the first is written. Two states may still be apart,
 * as two blocks of columns are. */
static tn_status check_pair(const survey *self, const extent *written, const extent *other)
{
    const graph_value *a = &self->graph->values.items[written->number];
    const graph_value *b = &self->graph->values.items[other->number];
    if (b->kind != VALUE_STATE) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "the graph writes to the state %s, which overlaps its constant %s; declare "
                    "state before any op uses it, and use only the traced handle",
                    SHAPE_TEXT(a->tensor->view), SHAPE_TEXT(b->tensor->view));
    }
    if (a->tensor->storage->root != b->tensor->storage->root ||
        a->layout->dtype != b->layout->dtype || tensors_may_overlap(a->tensor, b->tensor)) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "the graph writes to the state %s, which overlaps its state %s; declare that "
                    "memory once, and take views of the traced handle",
                    SHAPE_TEXT(a->tensor->view), SHAPE_TEXT(b->tensor->view));
    }
    return TN_OK;
}

/* No two values may share written bytes, so states that interleave become one. */
static tn_status merge(survey *self, const extent *first, const extent *end)
{
    tn_graph *graph = self->graph;
    graph_value model = graph->values.items[first->number];
    int64_t count = (int64_t)((end[-1].reach - first->start) * 8 / (size_t)model.layout->bits);
    int32_t whole = graph_add_value(graph, VALUE_STATE, model.layout->dtype, 1, &count);
    TRY(whole == TN_NO_VALUE ? failed() : TN_OK);
    graph->values.items[whole].start = model.start;
    graph->values.items[whole].tensor = tensor_hold(model.tensor);
    for (const extent *each = first; each < end; each++) {
        const graph_value *value = &graph->values.items[each->number];
        bool fits = value->kind == VALUE_STATE &&
                    value->tensor->storage->root == model.tensor->storage->root &&
                    value->layout->dtype == model.layout->dtype;
        TRY(fits ? TN_OK : check_pair(self, first, each));
        self->merged_into[each->number] = whole + 1;
    }
    return graph->values.items[whole].tensor ? TN_OK : failed();
}

/* For extents that reach one another, without a gap. */
static tn_status settle_cluster(survey *self, const extent *first, const extent *end)
{
    bool has_written = false;
    for (const extent *written = first; written < end; written++) {
        has_written |= is_written(self, written);
        for (const extent *other = first; is_written(self, written) && other < end; other++) {
            bool meet = other->start < written->end && written->start < other->end;
            TRY(other != written && meet ? check_pair(self, written, other) : TN_OK);
        }
    }
    return has_written && end - first > 1 ? merge(self, first, end) : TN_OK;
}

static tn_status settle_clusters(survey *self)
{
    const extent *extents = self->extents.items;
    for (int32_t first = 0, end = 0; first < self->extents.count; first = end) {
        end = first + 1;
        while (end < self->extents.count && extents[end].space == extents[first].space &&
               extents[end].start < extents[end - 1].reach) {
            end++;
        }
        TRY(settle_cluster(self, &extents[first], &extents[end]));
    }
    return TN_OK;
}

static tn_status redirect_views(const survey *self)
{
    tn_graph *graph = self->graph;
    for (int32_t place = 0; place < graph->nodes.count; place++) {
        graph_node *node = graph->nodes.items[place];
        for (tn_view *view = node->views; view < node->views + node_view_count(node); view++) {
            if (view->value != TN_NO_VALUE && self->merged_into[view->value]) {
                int32_t whole = self->merged_into[view->value] - 1;
                size_t bytes =
                    graph->values.items[view->value].start - graph->values.items[whole].start;
                tn_operand layout = *view->layout;
                layout.offset += (int64_t)(bytes * 8 / (size_t)layout.bits);
                TRY(graph_view(graph, whole, &layout, view));
            }
        }
    }
    return TN_OK;
}

static tn_status keep(kept_tensors *list, const graph_value *value)
{
    TRY(LIST_PUSH(*list, (kept_tensor){NULL, value->version}));
    return (list->items[list->count - 1].tensor = tensor_hold(value->tensor)) ? TN_OK : failed();
}

static int by_storage(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const kept_tensor *)left)->tensor->storage->root;
    uintptr_t b = (uintptr_t)((const kept_tensor *)right)->tensor->storage->root;
    return (a > b) - (a < b);
}

static void sort_by_storage(kept_tensors *list)
{
    if (list->count > 1) {
        qsort(list->items, (size_t)list->count, sizeof(kept_tensor), by_storage);
    }
}

bool externals_share_storage(const kept_tensors *list, tn_tensor *tensor)
{
    return list->count > 0 && bsearch(&(kept_tensor){tensor, 0}, list->items, (size_t)list->count,
                                      sizeof(kept_tensor), by_storage);
}

/* Each run changes the version of a constant in the same storage as written state, so that constant
 * is read afresh instead. */
static tn_status fill_lists(const survey *self, tn_program *program)
{
    kept_tensors *written = &program->written_state;
    for (int32_t i = 0; i < self->extents.count; i++) {
        const extent *each = &self->extents.items[i];
        TRY(is_written(self, each) ? keep(written, &self->graph->values.items[each->number])
                                   : TN_OK);
    }
    sort_by_storage(written);
    for (int32_t i = 0; i < self->extents.count; i++) {
        const extent *each = &self->extents.items[i];
        graph_value *value = &self->graph->values.items[each->number];
        if (value->kind == VALUE_CONSTANT && externals_share_storage(written, value->tensor)) {
            value->kind = VALUE_VOLATILE;
        }
        bool is_constant = value->kind == VALUE_CONSTANT;
        TRY(is_written(self, each)
                ? TN_OK
                : keep(is_constant ? &program->constants : &program->read_afresh, value));
    }
    sort_by_storage(&program->constants);
    return TN_OK;
}

static tn_status find_extents(const kept_tensors *list, extent_list *extents)
{
    for (int32_t i = 0; i < list->count; i++) {
        TRY(extents_add(extents, list->items[i].tensor, i));
    }
    extents_sort(extents);
    return TN_OK;
}

tn_status externals_settle(tn_program *program)
{
    survey self = {.graph = program->graph, .usage = graph_usage(program->graph)};
    self.merged_into =
        self.usage ? array_new((size_t)self.graph->values.count, sizeof *self.merged_into) : NULL;
    tn_status status = self.merged_into ? list_extents(&self) : failed();
    status = status == TN_OK ? settle_clusters(&self) : status;
    status = status == TN_OK ? redirect_views(&self) : status;
    status = status == TN_OK ? fill_lists(&self, program) : status;
    free(self.usage);
    free(self.merged_into);
    free(self.extents.items);
    TRY(status);
    TRY(find_extents(&program->written_state, &program->written_extents));
    return find_extents(&program->read_afresh, &program->read_extents);
}
