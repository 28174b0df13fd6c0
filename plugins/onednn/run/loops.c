#include "run/loops.h"

#include <math.h>
#include <string.h>

static inline void copy_each(char *to, int64_t to_step, const char *from, int64_t from_step,
                             int64_t count, int64_t width)
{
    for (int64_t i = 0; i < count; i++) {
        memcpy(to + i * to_step * width, from + i * from_step * width, (size_t)width);
    }
}

static void copy_row(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count,
                     int64_t width)
{
    if (to_step == 1 && from_step == 1) {
        memcpy(to, from, (size_t)(count * width));
    } else if (width == 4 && to_step == 1 && from_step == 0) {
        char element[4];
        copy_each(to, 1, memcpy(element, from, 4), 0, count, 4);
    } else if (width == 1) {
        copy_each(to, to_step, from, from_step, count, 1);
    } else if (width == 2) {
        copy_each(to, to_step, from, from_step, count, 2);
    } else if (width == 4) {
        copy_each(to, to_step, from, from_step, count, 4);
    } else {
        copy_each(to, to_step, from, from_step, count, 8);
    }
}

void loop_copy(const step *self, void *const *data)
{
    const tn_operand *from = &self->copy.from, *to = &self->copy.to;
    const int32_t last = to->rank - 1;
    const int64_t width = to->bits / 8;
    int64_t index[TN_MAX_RANK] = {0}, to_at = to->offset, from_at = from->offset;
    for (int64_t done = 0; done < to->count; done += to->dims[last]) {
        copy_row((char *)data[RESULT] + to_at * width, to->strides[last],
                 (char *)data[SOURCE] + from_at * width, from->strides[last], to->dims[last],
                 width);
        for (int32_t axis = last - 1; axis >= 0; axis--) {
            const int64_t move = ++index[axis] < to->dims[axis] ? 1 : 1 - to->dims[axis];
            to_at += move * to->strides[axis];
            from_at += move * from->strides[axis];
            if (index[axis] < to->dims[axis]) {
                break;
            }
            index[axis] = 0;
        }
    }
}

static size_t result_count(const step *self)
{
    return tensor_bytes(&self->tensors[RESULT]) / sizeof(float);
}

void loop_post_ops(const step *self, const float *unfused, void *const *data)
{
    const float *residual = data[RESIDUAL];
    float *result = data[RESULT];
    for (size_t i = 0, count = result_count(self); i < count; i++) {
        float x = unfused[i];
        for (int32_t j = 0; j < self->post_op_count; j++) {
            const function *each = &self->post_ops[j];
            x = each->algorithm ? function_apply(each, x) : x + residual[i];
        }
        result[i] = x;
    }
}

static float extreme(float a, float b, bool highest)
{
    return isnan(a) || (highest ? a > b : a < b) ? a : b;
}

void loop_maximum_or_minimum(const step *self, void *const *data)
{
    const float *a = data[SOURCE], *b = data[SECOND];
    float *result = data[RESULT];
    for (size_t i = 0, count = result_count(self); i < count; i++) {
        result[i] = extreme(a[i], b[i], self->algorithm == dnnl_binary_max);
    }
}

static float extreme_of_line(const step *self, const float *line, bool highest)
{
    float found = line[0];
    for (int64_t i = 1; i < self->lines.length; i++) {
        found = extreme(found, line[i * self->lines.inner], highest);
    }
    return found;
}

void loop_max_or_min(const step *self, void *const *data)
{
    const float *source = data[SOURCE];
    float *result = data[RESULT];
    for (int64_t i = 0; i < self->lines.outer; i++) {
        result[i] = extreme_of_line(self, source + i * self->lines.length,
                                    self->algorithm == dnnl_reduction_max);
    }
}

void loop_mend_softmax(const step *self, void *const *data)
{
    const int64_t length = self->lines.length, inner = self->lines.inner;
    for (int64_t line = 0; line < self->lines.outer * inner; line++) {
        const int64_t start = line / inner * length * inner + line % inner;
        if (!isfinite(extreme_of_line(self, (float *)data[SOURCE] + start, true))) {
            for (int64_t i = 0; i < length; i++) {
                ((float *)data[RESULT])[start + i * inner] = NAN;
            }
        }
    }
}

/* An image in any layout. Only its batch and its channels may be blocked. */
typedef struct image {
    float *data;
    const dnnl_dims_t *dims, *strides, *blocks, *blocked_axes;
    int block_count;
} image;

static image image_of(const step *self, void *const *data, role of)
{
    const_dnnl_memory_desc_t desc = self->tensors[of].desc;
    image found = {.data = data[of]};
    dnnl_memory_desc_query(desc, dnnl_query_dims, (void *)&found.dims);
    dnnl_memory_desc_query(desc, dnnl_query_strides, (void *)&found.strides);
    dnnl_memory_desc_query(desc, dnnl_query_inner_blks, (void *)&found.blocks);
    dnnl_memory_desc_query(desc, dnnl_query_inner_idxs, (void *)&found.blocked_axes);
    dnnl_memory_desc_query(desc, dnnl_query_inner_nblks_s32, &found.block_count);
    return found;
}

static float *plane_of(const image *self, int64_t plane)
{
    int64_t index[2] = {plane / (*self->dims)[1], plane % (*self->dims)[1]}, offset = 0, stride = 1;
    for (int i = self->block_count - 1; i >= 0; i--) {
        const int64_t block = (*self->blocks)[i];
        int64_t *blocked = &index[(*self->blocked_axes)[i]];
        offset += *blocked % block * stride;
        *blocked /= block;
        stride *= block;
    }
    return self->data + offset + index[0] * (*self->strides)[0] + index[1] * (*self->strides)[1];
}

static float max_of_window(const step *self, const image *source, const float *plane,
                           const int64_t place[2])
{
    float found = -INFINITY;
    for (int64_t i = 0; i < self->window.kernel[0] * self->window.kernel[1]; i++) {
        const int64_t tap[2] = {i / self->window.kernel[1], i % self->window.kernel[1]};
        int64_t offset = 0;
        bool is_inside = true;
        for (int axis = 0; axis < 2 && is_inside; axis++) {
            const int64_t at = place[axis] * self->window.stride[axis] -
                               self->window.padding[axis] +
                               tap[axis] * (self->window.gap[axis] + 1);
            is_inside = at >= 0 && at < (*source->dims)[2 + axis];
            offset += at * (*source->strides)[2 + axis];
        }
        found = is_inside ? extreme(found, plane[offset], true) : found;
    }
    return found;
}

void loop_max_pool(const step *self, void *const *data)
{
    const image source = image_of(self, data, SOURCE), result = image_of(self, data, RESULT);
    const int64_t *dims = *result.dims, *strides = *result.strides;
    memset(result.data, 0,
           tensor_bytes(&self->tensors[RESULT])); /* for channels that pad a block */
    for (int64_t plane = 0; plane < dims[0] * dims[1]; plane++) {
        const float *from = plane_of(&source, plane);
        float *to = plane_of(&result, plane);
        for (int64_t i = 0; i < dims[2] * dims[3]; i++) {
            const int64_t place[2] = {i / dims[3], i % dims[3]};
            to[place[0] * strides[2] + place[1] * strides[3]] =
                max_of_window(self, &source, from, place);
        }
    }
}
