#include "ops/compose/limited/host_indices.h"
#include "base/layout.h"
#include "ops/compose/attention.h"
#include "ops/compose/index_nd.h"
#include "ops/compose/rope.h"
#include "ops/run/copying/slices.h"
#include "ops/run/indices.h"
#include "tensor/copy/copy.h"
#include "tensor/scope.h"

#include <stdlib.h>

#define X (request->inputs[0])

static tn_tensor *take(const op_request *request)
{
    op_request same = *request;
    same.destinations = NULL;
    return take_by_slices(&same) == TN_OK ? same.outputs[0] : NULL;
}

static void *no_room(void)
{
    return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left for the indices");
}

/* The shape of what gather picks, or of the values that scatter writes. */
static tn_shape picked_shape(const op_request *request)
{
    tn_shape shape = request->results[0].shape;
    shape.dims[request->args->axis] = input_view(request, 1)->dims[request->args->axis];
    return shape;
}

/* For each of those elements, its place in a row-major x. The caller frees them. */
static int64_t *flat_places(const op_request *request, int64_t *count)
{
    tn_shape picked = picked_shape(request);
    int64_t axis = request->args->axis;
    tn_operand x;
    tn_operand indices;
    layout_init(&x, request->dtype, X->view.rank, X->view.dims);
    layout_init(&indices, TN_I64, picked.rank, input_view(request, 1)->dims);
    layout_broadcast(&indices, picked.rank, picked.dims);
    *count = indices.count;
    int64_t *along = indices_read_places(request);
    int64_t *places = along ? calloc((size_t)*count, sizeof *places) : NULL;
    for (int64_t i = 0; places && i < *count; i++) {
        int64_t index = 0;
        for (int64_t each = picked.rank - 1, rest = i; each >= 0; rest /= picked.dims[each--]) {
            int64_t at = rest % picked.dims[each];
            index += at * indices.strides[each];
            places[i] += each == axis || x.dims[each] == 1 ? 0 : at * x.strides[each];
        }
        places[i] += along[index] * x.strides[axis];
    }
    bool lacks_room = along && !places;
    free(along);
    return lacks_room ? no_room() : places;
}

static tn_tensor *flat(const tn_tensor *x)
{
    return tn_reshape(x, TN_SHAPE(-1));
}

/* A new tensor with these slices of x, which may be NULL. */
static tn_tensor *pick(const tn_tensor *x, const int64_t *places, int32_t axis, int64_t count)
{
    if (!x) {
        return NULL;
    }
    tn_shape shape = tn_tensor_shape(x);
    shape.dims[axis] = count;
    tn_tensor *picked = tensor_new(x->device, x->view.dtype, shape.rank, shape.dims);
    return picked ? tensor_if_ok(picked, slices_move(x->device, &(slices){picked->view, NULL},
                                                     &(slices){x->view, places}, axis, count))
                  : NULL;
}

static tn_status put(const tn_tensor *x, const int64_t *places, const tn_tensor *values,
                     int32_t axis)
{
    return x && values ? slices_move(x->device, &(slices){x->view, places},
                                     &(slices){values->view, NULL}, axis, values->view.dims[axis])
                       : failed();
}

static tn_tensor *gather(const op_request *request)
{
    int64_t count = 0;
    int64_t *places = flat_places(request, &count);
    tn_tensor *picked = places ? pick(flat(X), places, 0, count) : NULL;
    free(places);
    return tn_reshape(picked, request->results[0].shape);
}

/* Slice number `source` of the values goes to slice `place` of x, after `rank` others. */
typedef struct term {
    int64_t place, source, rank;
} term;

static int by_place(const void *left, const void *right)
{
    const term *a = left;
    const term *b = right;
    int64_t difference = a->place != b->place ? a->place - b->place : a->source - b->source;
    return (difference > 0) - (difference < 0);
}

/* Adds slices of `from` to distinct slices of `to`, with one addition on the device. */
static tn_status add_slices(const tn_tensor *to, const int64_t *targets, const tn_tensor *from,
                            const int64_t *sources, int32_t axis, int64_t count)
{
    scope temporaries;
    scope_enter(&temporaries);
    tn_tensor *sums = tn_add(pick(to, targets, axis, count), pick(from, sources, axis, count));
    tn_status status = put(to, targets, sums, axis);
    scope_leave(&temporaries, NULL);
    return status;
}

/* The terms that meet at one place are first added up in pairs, into the first of them. That takes
 * few rounds, and loses little in f16. `lists` has room for two lists of `count`. */
static tn_status add_terms(const tn_tensor *x, const tn_tensor *values, int32_t axis,
                           const term *terms, int64_t *lists)
{
    int64_t count = values->view.dims[axis];
    int64_t *targets = lists;
    int64_t *sources = lists + count;
    for (int64_t gap = 1, size = 1; size > 0; gap *= 2) {
        size = 0;
        for (int64_t i = gap; i < count; i++) {
            if (terms[i].rank % (2 * gap) == gap) {
                targets[size] = terms[i - gap].source;
                sources[size++] = terms[i].source;
            }
        }
        if (size > 0 && gap == 1 && !(values = tensor_copy_of(x->device, &values->view))) {
            return failed();
        }
        TRY(size > 0 ? add_slices(values, targets, values, sources, axis, size) : TN_OK);
    }
    int64_t size = 0;
    for (int64_t i = 0; i < count; i++) {
        targets[size] = terms[i].place;
        sources[size] = terms[i].source;
        size += terms[i].rank == 0;
    }
    return add_slices(x, targets, values, sources, axis, size);
}

static tn_status put_sums(const tn_tensor *x, const int64_t *places, const tn_tensor *values,
                          int32_t axis)
{
    if (!x || !values || !places) {
        return failed();
    }
    int64_t count = values->view.dims[axis];
    term *terms = calloc((size_t)count, sizeof(term) + 2 * sizeof(int64_t));
    if (!terms) {
        no_room();
        return failed();
    }
    for (int64_t i = 0; i < count; i++) {
        terms[i] = (term){places[i], i, 0};
    }
    qsort(terms, (size_t)count, sizeof *terms, by_place);
    for (int64_t i = 1; i < count; i++) {
        terms[i].rank = terms[i].place == terms[i - 1].place ? terms[i - 1].rank + 1 : 0;
    }
    tn_status status = add_terms(x, values, axis, terms, (int64_t *)(terms + count));
    free(terms);
    return status;
}

static tn_tensor *scatter(const op_request *request)
{
    int64_t count = 0;
    int64_t *places = flat_places(request, &count);
    tn_tensor *result = places ? tensor_copy_of(request->device, &X->view) : NULL;
    tn_tensor *values = flat(tn_broadcast_to(request->inputs[2], picked_shape(request)));
    tn_status status = request->args->attrs.add ? put_sums(flat(result), places, values, 0)
                                                : put(flat(result), places, values, 0);
    free(places);
    return tensor_if_ok(result, status);
}

static tn_tensor *index_add(const op_request *request)
{
    const tn_operand *indices = input_view(request, 1);
    int32_t axis = (int32_t)request->args->axis;
    tn_shape spread = {0};
    tn_shape rows = request->results[0].shape;
    for (int32_t each = 0; each < rows.rank; each++) {
        for (int32_t i = 0; i < (each == axis ? indices->rank : 1); i++) {
            spread.dims[spread.rank++] = each == axis ? indices->dims[i] : rows.dims[each];
        }
    }
    rows.dims[axis] = indices->count;
    int64_t *places = indices_read_places(request);
    tn_tensor *result = places ? tensor_copy_of(request->device, &X->view) : NULL;
    tn_tensor *values = tn_reshape(tn_broadcast_to(request->inputs[2], spread), rows);
    tn_status status = put_sums(result, places, values, axis);
    free(places);
    return tensor_if_ok(result, status);
}

static tn_tensor *random_from(const op_request *request)
{
    int64_t *seed = indices_read_input(request);
    const tn_options *options =
        TN_OPTIONS(.device = request->device, .dtype = request->args->dtype);
    tn_tensor *result = seed ? (request->op == TN_OP_UNIFORM_FROM ? tn_uniform : tn_normal)(
                                   request->results[0].shape, (uint64_t)*seed, options)
                             : NULL;
    free(seed);
    return result;
}

static bool overwrites(const op_args *args)
{
    return !args || !args->attrs.add;
}

const composition host_index_compositions[] = {
    {.op = TN_OP_TAKE, .any_dtype = true, .build = take},
    {.op = TN_OP_GATHER, .any_dtype = true, .build = gather},
    {.op = TN_OP_SCATTER, .any_dtype = true, .only_if = overwrites, .build = scatter},
    {.op = TN_OP_SCATTER, .ints_too = true, .needs = {TN_OP_ADD}, .build = scatter},
    {.op = TN_OP_INDEX_ADD, .ints_too = true, .needs = {TN_OP_ADD}, .build = index_add},
    {.op = TN_OP_GATHER_ND, .any_dtype = true, .build = gather_nd_by_take},
    {.op = TN_OP_SCATTER_ND,
     .any_dtype = true,
     .only_if = scatter_nd_replaces,
     .build = scatter_nd_by_rows},
    {.op = TN_OP_SCATTER_ND,
     .ints_too = true,
     .only_if = scatter_nd_adds,
     .needs = {TN_OP_ADD},
     .build = scatter_nd_by_rows},
    {.op = TN_OP_ATTENTION_UP_TO, .needs = {TN_OP_ATTENTION}, .build = attention_on_slices},
    {.op = TN_OP_ROPE, .needs = {TN_OP_MUL, TN_OP_ADD, TN_OP_SUB}, .build = rope_by_tables},
    {.op = TN_OP_UNIFORM_FROM, .any_dtype = true, .needs = {TN_OP_UNIFORM}, .build = random_from},
    {.op = TN_OP_NORMAL_FROM, .any_dtype = true, .needs = {TN_OP_NORMAL}, .build = random_from},
    {0},
};
