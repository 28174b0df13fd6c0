#include "ops/windows/window.h"

/* A table takes 8 bytes for each entry. */
#define MOST_TABLE_ENTRIES ((int64_t)1 << 27)

/* Sums and products of this with the window's attributes cannot overflow. */
#define LONGEST_AXIS ((int64_t)1 << 60)

static tn_status check_axes(const tn_list *list, const char *name, int32_t count, int64_t least)
{
    if (list->count != count) {
        return misfit("expected %d ints in %s, got %d", count, name, list->count);
    }
    for (int32_t i = 0; i < count; i++) {
        if (list->values[i] < least || list->values[i] > INT32_MAX) {
            return misfit("expected %s from %" PRId64 " to %d, got %" PRId64, name, least,
                          INT32_MAX, list->values[i]);
        }
    }
    return TN_OK;
}

tn_status read_per_axis(const node_call *call, const char *name, int32_t count, int64_t least,
                        tn_list *list)
{
    TRY(list_attribute(call, name, list));
    if (list->count == 0) {
        for (; list->count < count; list->count++) {
            list->values[list->count] = least;
        }
    }
    return check_axes(list, name, count, least);
}

tn_list spatial_dims(tn_shape shape)
{
    return tn_list_make(shape.rank > 2 ? shape.rank - 2 : 0, shape.dims + 2);
}

const char *window_lack(const node_call *call)
{
    const proto_attribute *kernel = find_attribute(call, "kernel_shape");
    return kernel && kernel->count > MOST_SPATIAL_AXES ? "more than 3 spatial axes" : NULL;
}

static tn_status read_kernel(const node_call *call, const tn_list *kernel, window *to)
{
    TRY(list_attribute(call, "kernel_shape", &to->kernel));
    if (!kernel) {
        return check_axes(&to->kernel, "kernel_shape", to->rank, 1);
    }
    TRY(check_axes(kernel, "the window's shape", to->rank, 1));
    bool agrees = to->kernel.count == 0 || to->kernel.count == to->rank;
    for (int32_t i = 0; i < to->kernel.count && agrees; i++) {
        agrees = to->kernel.values[i] == kernel->values[i];
    }
    to->kernel = *kernel;
    return agrees ? TN_OK : misfit("expected kernel_shape to be the weight's spatial dims");
}

static tn_status check_spatial_rank(int32_t rank, int32_t most)
{
    return rank <= most ? TN_OK
                        : unsupported("a window over %d spatial axes; the most is %d", rank, most);
}

tn_status read_any_window(const node_call *call, tn_shape x, const tn_list *kernel, window *to)
{
    if (x.rank < 3) {
        return misfit("expected a batch, channels and spatial axes, got rank %d", x.rank);
    }
    TRY(check_spatial_rank(x.rank - 2, TN_MAX_RANK / 2));
    *to = (window){.rank = x.rank - 2,
                   .size = spatial_dims(x),
                   .ceil_mode = int_attribute(call, "ceil_mode", 0) != 0};
    for (int32_t i = 0; i < to->rank; i++) {
        if (to->size.values[i] < 0 || to->size.values[i] > LONGEST_AXIS) {
            return misfit("expected spatial dims from 0 to 2^60, got %" PRId64, to->size.values[i]);
        }
    }
    tn_list pads;
    TRY(read_kernel(call, kernel, to));
    TRY(read_per_axis(call, "strides", to->rank, 1, &to->stride));
    TRY(read_per_axis(call, "dilations", to->rank, 1, &to->dilation));
    TRY(read_per_axis(call, "pads", 2 * to->rank, 0, &pads));
    to->before = tn_list_make(to->rank, pads.values);
    to->after = tn_list_make(to->rank, pads.values + to->rank);
    return TN_OK;
}

tn_status read_window_as_given(const node_call *call, tn_shape x, const tn_list *kernel, window *to)
{
    TRY(check_spatial_rank(x.rank - 2, MOST_SPATIAL_AXES));
    return read_any_window(call, x, kernel, to);
}

void share_padding(window *self, int32_t axis, int64_t total, auto_pad rule)
{
    total = total > 0 ? total : 0;
    self->before.values[axis] = rule == PAD_SAME_UPPER ? total / 2 : total - total / 2;
    self->after.values[axis] = total - self->before.values[axis];
}

tn_status read_window(node_call *call, tn_shape x, const tn_list *kernel, window *to)
{
    TRY(read_window_as_given(call, x, kernel, to));
    auto_pad rule = find_attribute(call, "auto_pad") ? (auto_pad)choice_attribute(call, "auto_pad")
                                                     : PAD_AS_GIVEN;
    for (int32_t i = 0; i < to->rank && rule != PAD_AS_GIVEN; i++) {
        int64_t size = to->size.values[i], stride = to->stride.values[i];
        int64_t last = (ceil_div(size, stride) - 1) * stride;
        share_padding(to, i, rule == PAD_VALID ? 0 : last + window_span(to, i) - size, rule);
    }
    TRY(check_axes(&to->before, "a padding", to->rank, 0));
    TRY(check_axes(&to->after, "a padding", to->rank, 0));
    for (int32_t i = 0; i < to->rank; i++) {
        x.dims[2 + i] += to->before.values[i] + to->after.values[i];
    }
    return expect_result(call, x);
}

tn_list window_padding(const window *self)
{
    tn_list padding = self->before;
    for (int32_t i = 0; i < self->rank; i++) {
        padding.values[padding.count++] = self->after.values[i];
    }
    return padding;
}

tn_status window_places(const window *self, tn_list *places)
{
    *places = self->size;
    for (int32_t i = 0; i < self->rank; i++) {
        int64_t stride = self->stride.values[i];
        int64_t image_end = self->size.values[i] + self->before.values[i];
        int64_t room = image_end + self->after.values[i] - window_span(self, i) +
                       (self->ceil_mode ? stride - 1 : 0);
        if (room < 0) {
            return misfit("expected a window that fits spatial axis %d with its padding, got a "
                          "span of %" PRId64 " for a size of %" PRId64,
                          i, window_span(self, i), self->size.values[i]);
        }
        bool starts_outside = self->ceil_mode && room / stride * stride >= image_end;
        places->values[i] = room / stride + !starts_outside;
    }
    return TN_OK;
}

tn_status ceil_mode_as_padding(window *self)
{
    tn_list places;
    TRY(window_places(self, &places));
    for (int32_t i = 0; self->ceil_mode && i < self->rank; i++) {
        int64_t past = window_overhang(self, &places, i);
        self->after.values[i] = past > 0 ? past : 0;
    }
    self->ceil_mode = false;
    return TN_OK;
}

tn_status new_tap_table(node_call *call, const window *self, tap_table *table)
{
    tn_list places;
    TRY(window_places(self, &places));
    *table = (tap_table){.taps = 1, .places = 1};
    for (int32_t i = 0; i < self->rank; i++) {
        double entries = (double)(table->taps * table->places) * (double)self->kernel.values[i] *
                         (double)places.values[i];
        if (entries > (double)MOST_TABLE_ENTRIES) {
            return unsupported("windows with more than 2^27 taps in all over one image");
        }
        table->taps *= self->kernel.values[i];
        table->places *= places.values[i];
    }
    table->entries = call_memory(call, (size_t)(table->taps * table->places), sizeof(int64_t));
    return table->entries ? TN_OK : failed();
}

void add_tap_sources(const window *self, int32_t axis, int64_t step, bool marks_padding,
                     tap_table *table)
{
    tn_list places;
    if (window_places(self, &places) != TN_OK) {
        return;
    }
    int64_t inner_taps = 1, inner_places = 1;
    for (int32_t i = axis + 1; i < self->rank; i++) {
        inner_taps *= self->kernel.values[i];
        inner_places *= places.values[i];
    }
    int64_t *entry = table->entries;
    for (int64_t tap = 0; tap < table->taps; tap++) {
        int64_t position = tap / inner_taps % self->kernel.values[axis];
        for (int64_t run = 0; run * inner_places < table->places; run++) {
            int64_t source = window_source(self, axis, run % places.values[axis], position);
            bool outside = source < 0 || source >= self->size.values[axis];
            for (int64_t i = 0; i < inner_places; i++, entry++) {
                *entry = marks_padding && (outside || *entry < 0) ? -1 : *entry + source * step;
            }
        }
    }
}

tn_status pixel_table(node_call *call, const window *self, bool row_major, tap_table *table)
{
    TRY(new_tap_table(call, self, table));
    int64_t step = 1;
    for (int32_t i = 0; i < self->rank; i++) {
        int32_t axis = row_major ? self->rank - 1 - i : i;
        int64_t next = 0;
        if (__builtin_mul_overflow(step, self->size.values[axis], &next)) {
            return misfit("expected an image of fewer than 2^63 pixels");
        }
        add_tap_sources(self, axis, step, true, table);
        step = next;
    }
    return TN_OK;
}
