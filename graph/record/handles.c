#include "graph/record/handles.h"
#include "base/layout.h"
#include "base/shape.h"
#include "tensor/quantized.h"

#include <stdlib.h>

tn_status graph_check_open(const tn_graph *self)
{
    return self->ended ? fail(TN_ERR_INVALID_ARGUMENT,
                              "the graph was %s, and records no more; a traced tensor has no "
                              "values, so use the outputs of tn_program_run, or record a new graph",
                              self->ended)
                       : TN_OK;
}

static void drop_graph(void *graph)
{
    refcount_release(graph);
}

tn_tensor *traced_new(tn_graph *self, tn_device *device, const tn_view *view, bool read_only)
{
    storage *stand_in = storage_new_empty(self->device);
    if (!stand_in) {
        return NULL;
    }
    refcount_retain(&self->recorder.base);
    stand_in->recorder = stand_in->context = &self->recorder;
    stand_in->deleter = drop_graph;
    stand_in->value = view->value;
    stand_in->read_only = read_only;
    tn_tensor *tensor = tensor_adopt(device, stand_in, view->layout);
    if (tensor) {
        tensor->phantom = true;
        tensor_view_changed(tensor);
    }
    return tensor;
}

/* The shape of the memory that a view spans: its own axes in the order in which they lie, if they
 * leave no gaps, and otherwise one axis. */
static tn_shape spanned_shape(const tn_operand *view)
{
    if (layout_is_dense(view)) {
        return tn_shape_make(view->rank, view->dims);
    }
    tn_operand sorted = *view;
    int32_t order[TN_MAX_RANK];
    layout_drop_repeats(&sorted);
    for (int32_t axis = 0; axis < view->rank; axis++) {
        sorted.strides[axis] = llabs(sorted.strides[axis]);
        int32_t at = axis;
        for (; at > 0 && sorted.strides[order[at - 1]] < sorted.strides[axis]; at--) {
            order[at] = order[at - 1];
        }
        order[at] = axis;
    }
    layout_permute(&sorted, order);
    return layout_is_dense(&sorted)
               ? tn_shape_make(sorted.rank, sorted.dims)
               : TN_SHAPE((int64_t)(layout_span(view).bytes * 8 / (size_t)view->bits));
}

typedef struct constant_key {
    const tn_graph *graph;
    const storage *storage;
    size_t start;
    tn_dtype dtype;
    tn_shape shape;
} constant_key;

static bool is_same_constant(const void *wanted, int32_t entry)
{
    const constant_key *key = wanted;
    const graph_value *value = &key->graph->values.items[entry];
    const tn_operand *layout = value->layout;
    return value->tensor && value->tensor->storage == key->storage && value->start == key->start &&
           layout->dtype == key->dtype &&
           shape_equal(layout->rank, layout->dims, key->shape.rank, key->shape.dims);
}

static int32_t add_external(tn_graph *self, const tn_tensor *tensor, value_kind kind,
                            const constant_key *key)
{
    int32_t number = graph_add_value(self, kind, key->dtype, key->shape.rank, key->shape.dims);
    if (number == TN_NO_VALUE) {
        return TN_NO_VALUE;
    }
    graph_value *value = &self->values.items[number];
    value->start = key->start;
    value->version = storage_version(tensor->storage);
    value->tensor = tensor_hold(tensor);
    return value->tensor ? number : TN_NO_VALUE;
}

/* Each use of one constant gives the same value. State is new each time that it is declared. */
static tn_status external_view(tn_graph *self, const tn_tensor *tensor, value_kind kind,
                               tn_view *view)
{
    tn_operand layout = tensor->view;
    constant_key key = {.graph = self,
                        .storage = tensor->storage,
                        .start = layout.count ? layout_span(&layout).start : 0,
                        .dtype = layout.dtype,
                        .shape = spanned_shape(&layout)};
    uint64_t hash = hash_mix(hash_mix((uintptr_t)key.storage, key.start),
                             (uint64_t)shape_product(key.shape.dims, 0, key.shape.rank));
    bool is_state = kind == VALUE_STATE;
    int32_t value =
        is_state ? NOT_FOUND : hash_find(&self->constant_table, hash, is_same_constant, &key);
    if (value == NOT_FOUND) {
        bool is_volatile = !is_state && !storage_contents_known(tensor->storage);
        value = add_external(self, tensor, is_volatile ? VALUE_VOLATILE : kind, &key);
        TRY(value == TN_NO_VALUE ? failed() : TN_OK);
        TRY(is_state ? TN_OK : hash_add(&self->constant_table, hash, value));
    }
    layout.offset -= (int64_t)(key.start * 8 / (size_t)layout.bits);
    return graph_view(self, value, &layout, view);
}

static tn_status check_usable(const tn_graph *self, const tn_tensor *tensor)
{
    const recorder *owner = recorder_of(tensor);
    if (owner && owner != &self->recorder) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "tensors of two graphs do not mix; make the one an output of its graph, and "
                    "give that to the other's program as an input");
    }
    if (!owner && tensor->phantom) {
        return fail(TN_ERR_PHANTOM,
                    "a graph cannot use the phantom %s, which has no values and is not traced; "
                    "make it with tn_graph_input",
                    SHAPE_TEXT(tensor->view));
    }
    return TN_OK;
}

/* It gets a value of its own. A node that reads no element need not wait for the node that writes
 * the old value, and would then seem to use that value before it was made. */
static tn_status empty_view(tn_graph *self, const tn_operand *layout, tn_view *view)
{
    int32_t value =
        graph_add_value(self, VALUE_TEMPORARY, layout->dtype, layout->rank, layout->dims);
    TRY(value == TN_NO_VALUE ? failed() : TN_OK);
    *view = graph_whole_view(self, value);
    return TN_OK;
}

tn_status traced_view(tn_graph *self, const tn_tensor *tensor, tn_view *view)
{
    TRY(check_usable(self, tensor));
    self->rounds_to_half |= tensor->narrowed;
    if (tensor->phantom && tensor->view.count == 0 &&
        self->values.items[tensor->storage->value].layout->count > 0) {
        return empty_view(self, &tensor->view, view);
    }
    return tensor->phantom ? graph_view(self, tensor->storage->value, &tensor->view, view)
                           : external_view(self, tensor, VALUE_CONSTANT, view);
}

static tn_tensor *lift_plain(tn_graph *self, const tn_tensor *tensor, value_kind kind, bool is_part)
{
    tn_view view;
    bool read_only = kind != VALUE_STATE || is_part || tensor_memory_is_read_only(tensor);
    return external_view(self, tensor, kind, &view) == TN_OK
               ? tensor_showing(traced_new(self, tensor->device, &view, read_only),
                                tensor_shown_dtype(tensor))
               : NULL;
}

tn_tensor *traced_lift(tn_graph *self, const tn_tensor *tensor, value_kind kind)
{
    if (graph_check_open(self) != TN_OK || check_usable(self, tensor) != TN_OK) {
        return NULL;
    }
    const quantized *parts = quantized_of(tensor);
    if (tensor->phantom || !parts) {
        return tensor->phantom ? tensor_alias(tensor) : lift_plain(self, tensor, kind, false);
    }
    tn_tensor *bytes = lift_plain(self, parts->bytes, kind, true);
    tn_tensor *scales = bytes ? lift_plain(self, parts->scales, kind, true) : NULL;
    tn_tensor *whole = quantized_join(tensor->device, bytes, scales, &parts->format,
                                      tensor->view.dims[parts->format.axis]);
    tn_release(bytes);
    tn_release(scales);
    return whole;
}
