#include "ops/compose/gradients/blocks.h"
#include "base/shape.h"
#include "runtime/device/device.h"

#include <tenon/tenon.h>

enum {
    BLOCKS_PER_JOB = 16,
    /* Smaller blocks would not earn back the start of an op, which costs more on an accelerator. */
    SMALLEST_HOST_LIMIT = 1 << 18,
    SMALLEST_ACCELERATOR_LIMIT = 1 << 22,
    /* Kernels are slow on shorter runs of neighbouring elements. */
    SHORTEST_RUN = 256
};

static int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static int64_t divide_up(int64_t count, int64_t divisor)
{
    return (count + divisor - 1) / divisor;
}

int64_t block_limit(const tn_device *device, int64_t job)
{
    return larger(job / BLOCKS_PER_JOB, device_has_host_memory(device)
                                            ? SMALLEST_HOST_LIMIT
                                            : SMALLEST_ACCELERATOR_LIMIT);
}

block block_first(tn_shape whole, uint32_t uncut_axes, int64_t limit)
{
    block self = {.whole = whole};
    int64_t count = shape_product(whole.dims, 0, whole.rank);
    for (int32_t axis = 0; axis < whole.rank; axis++) {
        int64_t size = whole.dims[axis];
        if (count > limit && !(uncut_axes >> axis & 1)) {
            int64_t each = count / size;
            int64_t run = shape_product(whole.dims, axis + 1, whole.rank);
            int64_t most = larger(limit / each, divide_up(SHORTEST_RUN, run));
            size = divide_up(size, divide_up(size, most)); /* blocks of nearly equal size */
            count = each * size;
        }
        self.size[axis] = self.full_size[axis] = size;
    }
    return self;
}

bool block_next(block *self)
{
    for (int32_t axis = self->whole.rank - 1; axis >= 0; axis--) {
        self->start[axis] += self->size[axis];
        int64_t left = self->whole.dims[axis] - self->start[axis];
        self->size[axis] = left > 0 && left < self->full_size[axis] ? left : self->full_size[axis];
        if (left > 0) {
            return true;
        }
        self->start[axis] = 0;
    }
    return false;
}

static bool is_cut(const block *self, int32_t axis)
{
    return self->size[axis] != self->whole.dims[axis];
}

bool block_is_whole(const block *self)
{
    return shape_equal(self->whole.rank, self->size, self->whole.rank, self->whole.dims);
}

static bool is_broadcast(const block *self, const tn_shape *operand, int32_t axis)
{
    int32_t own_axis = axis - (self->whole.rank - operand->rank);
    return own_axis < 0 || operand->dims[own_axis] == 1;
}

tn_tensor *block_part(const block *self, const tn_tensor *operand)
{
    tn_shape shape = tn_tensor_shape(operand);
    tn_tensor *part = tn_clone(operand);
    for (int32_t axis = 0; axis < self->whole.rank && part; axis++) {
        if (is_cut(self, axis) && !is_broadcast(self, &shape, axis)) {
            part = tn_slice(part, axis - self->whole.rank, self->start[axis],
                            self->start[axis] + self->size[axis], 1);
        }
    }
    return part;
}

tn_shape block_part_shape(const block *self, tn_shape operand)
{
    for (int32_t axis = 0; axis < self->whole.rank; axis++) {
        if (is_cut(self, axis) && !is_broadcast(self, &operand, axis)) {
            operand.dims[axis - (self->whole.rank - operand.rank)] = self->size[axis];
        }
    }
    return operand;
}

bool block_shares_part(const block *self, tn_shape operand)
{
    bool shares = false;
    for (int32_t axis = 0; axis < self->whole.rank; axis++) {
        shares |= is_cut(self, axis) && is_broadcast(self, &operand, axis);
    }
    return shares;
}

bool block_repeats_part(const block *self, tn_shape operand)
{
    bool repeats = false;
    for (int32_t axis = 0; axis < self->whole.rank; axis++) {
        repeats |= self->start[axis] > 0 && is_broadcast(self, &operand, axis);
    }
    return repeats;
}
