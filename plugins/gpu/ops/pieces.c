#include "ops/pieces.h"

/* With room for a whole grid's stride on top, in 31 bits. */
enum { MOST_IN_A_LAUNCH = 1 << 30 };

/* It takes slices of the outermost axis, and leaves `whole` as it was. */
tn_status gpu_for_each_piece(const tn_call *call, gpu_piece *whole, gpu_piece_fn launch, void *work)
{
    const int32_t outermost = whole->rank - 1;
    const int64_t size = whole->sizes[outermost];
    int64_t inside = 1;
    for (int32_t axis = 0; axis < outermost; axis++) {
        inside *= whole->sizes[axis];
    }
    const bool one_by_one = whole->rank > GPU_WALK_RANK || inside > MOST_IN_A_LAUNCH;
    const int64_t slice = one_by_one ? 1 : MOST_IN_A_LAUNCH / inside;
    tn_status status = TN_OK;
    whole->rank -= one_by_one;
    for (int64_t begin = 0; begin < size && status == TN_OK; begin += slice) {
        whole->starts[outermost] = begin;
        whole->sizes[outermost] = gpu_min(slice, size - begin);
        status =
            one_by_one ? gpu_for_each_piece(call, whole, launch, work) : launch(call, work, whole);
    }
    whole->rank += one_by_one;
    whole->starts[outermost] = 0;
    whole->sizes[outermost] = size;
    return status;
}

void gpu_walk_over(gpu_walk *walk, const gpu_piece *piece, int32_t width)
{
    walk->rank = piece->rank;
    walk->width = (uint32_t)piece->sizes[0];
    walk->chunks = 1;
    for (int32_t number = 0; number < piece->rank; number++) {
        gpu_axis *axis = &walk->axes[number];
        axis->size = (uint32_t)gpu_ceil_div(piece->sizes[number], number == 0 ? width : 1);
        axis->shift = axis->size == 1 ? 0 : 32 - (uint32_t)__builtin_clz(axis->size - 1);
        axis->magic =
            (uint32_t)(((((uint64_t)1 << axis->shift) - axis->size) << 32) / axis->size + 1);
        walk->chunks *= axis->size;
    }
}
