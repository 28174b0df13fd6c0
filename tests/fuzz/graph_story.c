#include "graph_story.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_RANK = 4 };

int64_t any_length(story *self)
{
    static const int64_t lengths[] = {4, 3, 2, 1, 5, 8, 2, 3, 16, 33, 4, 64};
    return choose_from(&self->input, lengths);
}

tn_shape any_shape(story *self)
{
    tn_shape shape = {.rank = (2 + choose(&self->input, MOST_RANK + 1)) % (MOST_RANK + 1)};
    for (int64_t axis = 0, count = 1; axis < shape.rank; axis++) {
        int64_t length = any_length(self);
        shape.dims[axis] = count * length <= MOST_ELEMENTS ? length : 1;
        count *= shape.dims[axis];
    }
    return shape;
}

tn_dtype any_dtype(story *self)
{
    static const tn_dtype dtypes[] = {TN_F32, TN_F32,  TN_F32, TN_F32, TN_F32, TN_F64,
                                      TN_F16, TN_BF16, TN_I32, TN_I64, TN_U8,  TN_BOOL};
    return choose_from(&self->input, dtypes);
}

bool is_float(const tn_tensor *x)
{
    return x && tn_tensor_kind(x) == TN_KIND_FLOAT;
}

/* A cast to bool would tell 0 from a rounding error, which no noise could imitate. */
tn_tensor *converted(const tn_tensor *x, tn_dtype dtype)
{
    return dtype == TN_BOOL && is_float(x) ? tn_gt_scalar(x, TN_INT(0)) : tn_cast(x, dtype);
}

static int64_t count_of(tn_shape shape)
{
    int64_t count = 1;
    for (int32_t axis = 0; axis < shape.rank; axis++) {
        count *= shape.dims[axis];
    }
    return count;
}

tn_tensor *leaf_values(const leaf *which, int run, tn_device *device)
{
    int64_t count = count_of(which->shape);
    float *values = malloc((size_t)count * sizeof *values + 1);
    insist(values);
    unsigned short state[3] = {7, (unsigned short)which->number, (unsigned short)run};
    int64_t first = nrand48(state);
    bool is_whole = which->dtype == TN_I32 || which->dtype == TN_I64 || which->dtype == TN_U8;
    for (int64_t i = 0; i < count; i++) {
        values[i] = which->index_range ? (float)((first - i) % which->index_range)
                                       : (float)(nrand48(state) % 17 - 8) / (is_whole ? 1.0F : 4);
    }
    tn_tensor *tensor = tn_from_bytes(values, (size_t)count * sizeof *values, which->shape,
                                      TN_OPTIONS(.device = device, .dtype = TN_F32));
    free(values);
    tensor = converted(tensor, which->dtype);
    insist(tensor);
    return tensor;
}

tn_tensor *as_odd_view(const tn_tensor *tensor, int way, tn_tensor **storage)
{
    tn_shape shape = tn_tensor_shape(tensor);
    way = shape.rank == 0 || (way == 3 && shape.rank == 1) ? 0 : way;
    int64_t length = shape.dims[0];
    shape = way == 3 ? tn_tensor_shape(tn_transpose(tensor, 0, -1)) : shape;
    shape.dims[0] = way == 1 ? length + 2 : way == 2 ? 2 * length : shape.dims[0];
    *storage = tn_zeros(
        shape, TN_OPTIONS(.device = tn_tensor_device(tensor), .dtype = tn_tensor_dtype(tensor)));
    tn_tensor *view = way == 0   ? *storage
                      : way == 1 ? tn_slice(*storage, 0, 1, length + 1, 1)
                      : way == 2 ? tn_flip(tn_slice(*storage, 0, 0, 2 * length, 2), TN_AXES(0))
                                 : tn_transpose(*storage, 0, -1);
    insist(tn_assign(view, tensor) == TN_OK);
    return view;
}

static tn_tensor *as_input(story *self, const leaf *made)
{
    if (!self->graph) {
        return leaf_values(made, self->run, self->device);
    }
    self->notes->inputs[self->notes->input_count++] = *made;
    return tn_graph_input(self->graph, made->shape, made->dtype);
}

static tn_tensor *as_state(story *self, const leaf *made, const tn_tensor *initial)
{
    tn_tensor *before = self->states[made->number];
    tn_tensor *view = as_odd_view(initial, choose(&self->input, 4), &self->states[made->number]);
    insist(!before || tn_assign(self->states[made->number], before) == TN_OK);
    return self->graph ? tn_graph_state(self->graph, view) : view;
}

typedef enum leaf_role { INPUT, CONSTANT, STATE, LOCAL, CONSTANT_VIEW, ROLE_COUNT } leaf_role;

static tn_tensor *declare(story *self, leaf made, leaf_role role)
{
    made.number = self->leaf_count++;
    insist(made.number < MOST_LEAVES);
    if (role == INPUT) {
        return as_input(self, &made);
    }
    tn_tensor *values = leaf_values(&made, 0, self->device);
    if (role == STATE) {
        return as_state(self, &made, values);
    }
    if (role == CONSTANT_VIEW) {
        return as_odd_view(values, choose(&self->input, 4), &(tn_tensor *){NULL});
    }
    return role == LOCAL && self->graph ? tn_graph_local(self->graph, values) : values;
}

tn_tensor *new_leaf(story *self, tn_shape shape, tn_dtype dtype)
{
    leaf_role role = (leaf_role)choose(&self->input, ROLE_COUNT);
    return declare(self, (leaf){.shape = shape, .dtype = dtype}, role);
}

tn_tensor *new_indices(story *self, int64_t count, int64_t range)
{
    leaf made = {.shape = TN_SHAPE(range ? count : 0), .dtype = TN_I64, .index_range = range};
    return declare(self, made, (leaf_role)choose(&self->input, ROLE_COUNT));
}

/* Half of the choices pick the newest, so that chains are common. */
static int any_slot(story *self)
{
    int slot = choose(&self->input, (size_t)2 * SLOTS);
    return slot % 2 ? slot / 2 : 0;
}

tn_tensor *any_result(story *self)
{
    return self->slots[any_slot(self)];
}

tn_tensor *any_floats(story *self, int32_t least_rank)
{
    tn_tensor *x = any_result(self);
    while (tn_tensor_shape(x).rank < least_rank) {
        x = tn_unsqueeze(x, TN_AXES(0));
    }
    return is_float(x) ? x : tn_cast(x, TN_F32);
}

tn_tensor *any_writable(story *self)
{
    int first = any_slot(self);
    for (int i = 0; i < SLOTS; i++) {
        if (self->notes->is_writable[self->step][(first + i) % SLOTS]) {
            return self->slots[(first + i) % SLOTS];
        }
    }
    leaf made = {.shape = tn_tensor_shape(self->slots[first]),
                 .dtype = tn_tensor_dtype(self->slots[first])};
    return declare(self, made, choose(&self->input, 2) ? LOCAL : STATE);
}

tn_tensor *operand(story *self, tn_shape shape, tn_dtype dtype)
{
    tn_tensor *x = choose(&self->input, 2) ? any_result(self) : NULL;
    int64_t count = count_of(shape);
    if (!x || tn_tensor_count(x) < count) {
        return new_leaf(self, shape, dtype);
    }
    tn_shape own = tn_tensor_shape(x);
    for (int32_t axis = 0; own.rank == shape.rank && axis < own.rank; axis++) {
        int64_t spare = own.dims[axis] - shape.dims[axis];
        if (spare > 0 && tn_tensor_count(x) / own.dims[axis] * shape.dims[axis] >= count) {
            int64_t start = choose(&self->input, 256) % (spare + 1);
            x = tn_slice(x, axis, start, start + shape.dims[axis], 1);
        }
    }
    if (tn_tensor_count(x) > count) {
        int64_t start = choose(&self->input, 256) % (tn_tensor_count(x) - count + 1);
        x = tn_slice(tn_reshape(x, TN_SHAPE(tn_tensor_count(x))), 0, start, start + count, 1);
    }
    return converted(tn_reshape(x, shape), dtype);
}

tn_tensor *operand_beside(story *self, const tn_tensor *x, tn_dtype dtype)
{
    if (!x) {
        return NULL;
    }
    tn_shape shape = tn_tensor_shape(x);
    int ones = choose(&self->input, 32);
    for (int32_t axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = ones >= 16 && ones >> axis % MOST_RANK & 1 ? 1 : shape.dims[axis];
    }
    int32_t dropped = ones >= 8 && ones < 16 ? ones % (shape.rank + 1) : 0;
    return operand(self, tn_shape_make(shape.rank - dropped, shape.dims + dropped), dtype);
}

/* The elements of a float tensor of an eager run. The caller releases them. */
static tn_host_buffer *as_doubles(const tn_tensor *x)
{
    tn_host_buffer *buffer = tn_to_host_buffer(tn_cast(x, TN_F64));
    insist(buffer);
    return buffer;
}

/* Gives the largest magnitude. */
static double check_magnitudes(story *self, const tn_tensor *x, double least, double most)
{
    tn_host_buffer *buffer = as_doubles(x);
    const double *values = tn_host_buffer_data(buffer, TN_F64);
    double largest = 0;
    for (int64_t i = 0; i < tn_host_buffer_length(buffer); i++) {
        self->is_wild |= !self->noise && !(fabs(values[i]) >= least && fabs(values[i]) <= most);
        largest = fmax(largest, fabs(values[i]));
    }
    tn_host_buffer_release(buffer);
    return largest;
}

void expect_within(story *self, const tn_tensor *x, double least, double most)
{
    if (!self->graph && self->is_rounded && is_float(x)) {
        check_magnitudes(self, x, least, most);
    }
}

/* It writes in place where it can, since a step may have kept the result as its spare too. */
static tn_tensor *with_noise(story *self, tn_tensor *result, double scale)
{
    self->is_rounded = true;
    if (!self->noise) {
        return result;
    }
    tn_dtype dtype = tn_tensor_dtype(result);
    double level = dtype == TN_BF16 ? 0x1p-5 : dtype == TN_F16 ? 0x1p-8 : 0x1p-17;
    tn_host_buffer *buffer = as_doubles(result);
    double *values = tn_host_buffer_data(buffer, TN_F64);
    unsigned short state[3] = {(unsigned short)self->step, (unsigned short)self->noise++, 5};
    for (int64_t i = 0; i < tn_host_buffer_length(buffer); i++) {
        double error = (2 * erand48(state) - 1) * level * (fabs(values[i]) + scale);
        values[i] += isfinite(error) ? error : 0;
    }
    tn_host_view view = tn_host_buffer_view(buffer);
    tn_tensor *noisy = tn_from_host_view(view, tn_tensor_shape(result), self->device);
    noisy = tn_cast(noisy, dtype);
    tn_host_buffer_release(buffer);
    return tn_assign(result, noisy) == TN_OK ? result : noisy;
}

tn_tensor *rounded(story *self, tn_tensor *result)
{
    return !self->graph && is_float(result) ? with_noise(self, result, 1) : result;
}

tn_tensor *summed(story *self, tn_tensor *result, const tn_tensor *x)
{
    if (self->graph || !is_float(result)) {
        return result;
    }
    check_magnitudes(self, result, 0, MOST_TAME * MOST_TAME);
    return with_noise(self, result, 1 + check_magnitudes(self, x, 0, MOST_TAME));
}

static void add_output(story *self, const tn_tensor *x)
{
    tn_tensor **place = &self->outputs[self->output_count++];
    if (self->graph) {
        insist(tn_graph_output(self->graph, x) == TN_OK);
    } else {
        insist(tn_assign(*place = tn_zeros_like(x), x) == TN_OK);
    }
}

static void add_result(story *self, tn_tensor *x)
{
    if (x && tn_tensor_count(x) <= MOST_ELEMENTS && tn_tensor_shape(x).rank <= MOST_RANK + 1) {
        memmove((void *)(self->slots + 1), (void *)self->slots, (SLOTS - 1) * sizeof(tn_tensor *));
        self->slots[0] = x;
    }
}

static void play_step(story *self)
{
    static step_fn *const steps[] = {
        step_unary,     step_binary,    step_view,        step_assign,       step_leaf,
        step_binary,    step_view,      step_reduce,      step_select,       step_cast,
        step_line,      step_join,      step_index,       step_product,      step_activation,
        step_norm,      step_attention, step_convolution, step_index_assign, step_assign,
        step_quantized, step_layer,     step_gradient};
    for (int i = 0; self->graph && i < SLOTS; i++) {
        self->notes->is_writable[self->step][i] =
            tn_tensor_is_traced(self->slots[i]) && tn_tensor_is_writable(self->slots[i]);
    }
    tn_tensor *result = choose_from(&self->input, steps)(self);
    if (self->graph) {
        self->notes->was_refused[self->step] = !result;
    }
    insist(self->notes->was_refused[self->step] == !result);
    add_result(self, self->spare);
    add_result(self, result);
    self->spare = NULL;
    if (choose(&self->input, 8) == 7) {
        add_output(self, any_result(self));
    }
}

void story_play(story *self, choices input)
{
    self->input = input;
    self->leaf_count = self->output_count = 0;
    int last_outputs = choose(&self->input, 256);
    last_outputs = (last_outputs & choose(&self->input, 256)) | 1;
    self->slots[0] = step_leaf(self);
    for (int i = 1; i < SLOTS; i++) {
        self->slots[i] = self->slots[0];
    }
    for (self->step = 0; self->step < MOST_STEPS && self->input.at < self->input.end;
         self->step++) {
        play_step(self);
    }
    for (int i = 0; i < SLOTS; i++) {
        if (last_outputs >> i & 1) {
            add_output(self, self->slots[i]);
        }
    }
}
