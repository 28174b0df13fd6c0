#include "check/data/layouts.h"

#include "check/data/elements.h"

enum { LEAD_IN = 3, ROW_MARGIN = 8 };

const char *layout_name(layout kind)
{
    static const char *const names[LAYOUT_COUNT] = {"dense",    "offset",    "transposed",
                                                    "reversed", "flipped",   "stepped",
                                                    "padded",   "broadcast", "mixed"};
    return names[kind];
}

bool layout_has_gaps(layout kind)
{
    return kind == LAYOUT_OFFSET || kind == LAYOUT_STEPPED || kind == LAYOUT_PADDED;
}

int64_t shape_count(tn_shape shape)
{
    int64_t count = 1;
    for (int32_t axis = 0; axis < shape.rank; axis++) {
        count *= shape.dims[axis];
    }
    return count;
}

/* The axis of the base that an axis of the view runs along. */
static int32_t base_axis(layout kind, int32_t rank, int32_t axis)
{
    if (kind == LAYOUT_TRANSPOSED && rank >= 2 && axis >= rank - 2) {
        return 2 * rank - 3 - axis;
    }
    return kind == LAYOUT_REVERSED ? rank - 1 - axis : axis;
}

placement layout_place(layout kind, tn_shape shape, uint32_t choice)
{
    placement place = {.kind = shape.rank ? kind : LAYOUT_DENSE, .shape = shape, .base = shape};
    int32_t last = shape.rank - 1;
    for (int32_t axis = 0; axis <= last; axis++) {
        place.base.dims[base_axis(kind, shape.rank, axis)] = shape.dims[axis];
    }
    if (place.kind == LAYOUT_STEPPED) {
        place.base.dims[last] = 2 * shape.dims[last] + 1;
    } else if (place.kind == LAYOUT_PADDED) {
        place.base.dims[last] += ROW_MARGIN + ROW_MARGIN;
    } else if (place.kind == LAYOUT_BROADCAST) {
        place.base.dims[choice % (uint32_t)shape.rank] = 1;
    }

    int64_t stride = 1;
    for (int32_t axis = last; axis >= 0; axis--) {
        int64_t size = place.base.dims[axis];
        place.strides[base_axis(kind, shape.rank, axis)] = size == 1 ? 0 : stride;
        if (place.kind == LAYOUT_FLIPPED) {
            place.offset += (size - 1) * stride;
            place.strides[axis] = -stride;
        }
        stride *= size;
    }

    if (place.kind == LAYOUT_OFFSET) {
        place.base = TN_SHAPE(stride + LEAD_IN + LEAD_IN);
        place.offset = LEAD_IN;
    } else if (place.kind == LAYOUT_STEPPED) {
        place.offset = 1;
        place.strides[last] = 2;
    } else if (place.kind == LAYOUT_PADDED) {
        place.offset = ROW_MARGIN;
    }
    return place;
}

tn_tensor *layout_view(const placement *place, const tn_tensor *base)
{
    tn_list axes = {.count = place->shape.rank};
    switch (place->kind) {
    case LAYOUT_OFFSET: {
        tn_tensor *flat = tn_slice(base, 0, LEAD_IN, -LEAD_IN, 1);
        tn_tensor *view = tn_reshape(flat, place->shape);
        tn_release(flat);
        return view;
    }
    case LAYOUT_TRANSPOSED:
    case LAYOUT_REVERSED:
        for (int32_t axis = 0; axis < axes.count; axis++) {
            axes.values[axis] = base_axis(place->kind, axes.count, axis);
        }
        return tn_permute(base, axes);
    case LAYOUT_FLIPPED:
        return tn_flip(base, TN_ALL_AXES);
    case LAYOUT_STEPPED:
        return tn_slice(base, -1, 1, INT64_MAX, 2);
    case LAYOUT_PADDED:
        return tn_slice(base, -1, ROW_MARGIN, -ROW_MARGIN, 1);
    case LAYOUT_BROADCAST:
        return tn_broadcast_to(base, place->shape);
    case LAYOUT_DENSE:
    case LAYOUT_MIXED:
    case LAYOUT_COUNT:
        break;
    }
    return tn_clone(base);
}

/* An element of a placement, which moves from the last one to the first without dividing. */
typedef struct cursor {
    int64_t position;
    int64_t steps_back[TN_MAX_RANK];
} cursor;

static cursor at_last(const placement *place)
{
    cursor at = {.position = place->offset};
    for (int32_t axis = 0; axis < place->shape.rank; axis++) {
        at.position += (place->shape.dims[axis] - 1) * place->strides[axis];
    }
    return at;
}

static void step_back(const placement *place, cursor *at)
{
    for (int32_t axis = place->shape.rank - 1; axis >= 0; axis--) {
        at->position -= place->strides[axis];
        if (++at->steps_back[axis] < place->shape.dims[axis]) {
            return;
        }
        at->position += place->shape.dims[axis] * place->strides[axis];
        at->steps_back[axis] = 0;
    }
}

void layout_scatter(const placement *place, int32_t bits, uint8_t *dense, uint8_t *base)
{
    int64_t count = shape_count(place->shape);
    cursor at = at_last(place);
    for (int64_t i = count - 1; i >= 0; i--, step_back(place, &at)) {
        element_store(base, bits, at.position, element_load(dense, bits, i));
    }
    /* The cursor has come round to the last element again. */
    for (int64_t i = count - 1; place->kind == LAYOUT_BROADCAST && i >= 0; i--) {
        element_store(dense, bits, i, element_load(base, bits, at.position));
        step_back(place, &at);
    }
}
