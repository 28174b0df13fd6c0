#include "rope.h"

#include <math.h>

double rope_frequency(const rope *self, int64_t pair)
{
    return pow(self->base, -2 * (double)pair / (double)self->size);
}

static bool is_plain(const rope *self)
{
    for (int64_t i = 0; i < self->size / 2; i++) {
        if (self->slowdown[i] != 1) {
            return false;
        }
    }
    return true;
}

/* tn_rope takes a base alone, so other frequencies need a table. For each position it has what each
 * element of a head is multiplied by, and then what the other one of its pair is. */
bool rope_prepare(rope *self, int64_t capacity, tn_device *device)
{
    if (is_plain(self)) {
        return true;
    }
    const int64_t size = self->size, pairs = size / 2;
    tn_host_buffer *buffer = tn_host_buffer_new(TN_F32, capacity * 2 * size);
    float *table = tn_host_buffer_data(buffer, TN_F32);
    for (int64_t pair = 0; table && pair < pairs; pair++) {
        const double frequency = rope_frequency(self, pair) / self->slowdown[pair];
        const int64_t first = self->interleaved ? 2 * pair : pair;
        const int64_t second = first + (self->interleaved ? 1 : pairs);
        for (int64_t position = 0; position < capacity; position++) {
            float *own = table + position * 2 * size, *other = own + size;
            own[first] = own[second] = (float)cos((double)position * frequency);
            other[second] = (float)sin((double)position * frequency);
            other[first] = -other[second];
        }
    }
    self->table = tn_from_host_buffer(buffer, TN_SHAPE(capacity, 2, size), device);
    if (!self->table) {
        tn_host_buffer_release(buffer);
    }
    return self->table != NULL;
}

tn_tensor *rope_angles(const rope *self, const tn_tensor *positions)
{
    return self->table ? tn_take(self->table, positions, 0) : tn_unsqueeze(positions, TN_AXES(1));
}

/* Gives the two elements of each pair an axis of their own. */
static tn_tensor *paired(const rope *self, const tn_tensor *x)
{
    const int64_t tokens = tn_tensor_dim(x, 0), heads = tn_tensor_dim(x, 1);
    return tn_reshape(x, self->interleaved ? TN_SHAPE(tokens, heads, -1, 2)
                                           : TN_SHAPE(tokens, heads, 2, -1));
}

tn_tensor *rope_turn(const rope *self, const tn_tensor *heads, const tn_tensor *angles)
{
    if (!self->table) {
        return tn_rope(heads, angles, self->base, 0, self->interleaved);
    }
    tn_tensor *own = paired(self, heads), *other = tn_flip(own, TN_AXES(self->interleaved ? 3 : 2));
    tn_tensor *turned = tn_add(tn_mul(own, paired(self, tn_slice(angles, 1, 0, 1, 1))),
                               tn_mul(other, paired(self, tn_slice(angles, 1, 1, 2, 1))));
    return tn_reshape(turned, tn_tensor_shape(heads));
}
