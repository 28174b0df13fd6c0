/* A convolution whose taps are moved by offsets, and so fall between pixels. Each tap is a weighted
 * sum of the corners of its cell, and the filters then multiply all the taps at once. The image
 * gets a border of zeros, to which every corner outside it is moved. */
#include "ops/windows/window.h"

enum { X, WEIGHT, OFFSET, BIAS, MASK };

/* The two sides of each tap's cell along one axis, as [batch, offset groups, 1, taps * places]. */
typedef struct cell_sides {
    tn_tensor *pixel[2], *share[2];
} cell_sides;

typedef struct deformation {
    window w;
    tn_list places;
    int64_t batch, channels, filters, groups, offset_groups;
    tn_shape per_tap; /* [batch, offset groups, 1, taps * places] */
    int64_t taps, outputs;
} deformation;

static bool has_layout(const deformation *d, tn_shape shape, int64_t per_tap)
{
    bool fits = shape.rank == 2 + d->w.rank && shape.dims[0] == d->batch &&
                shape.dims[1] % d->offset_groups == 0 &&
                shape.dims[1] / d->offset_groups == d->taps * per_tap;
    for (int32_t i = 0; i < d->w.rank && fits; i++) {
        fits = shape.dims[2 + i] == d->places.values[i];
    }
    return fits;
}

static tn_status read_deformation(node_call *call, deformation *d)
{
    tn_shape x = input_shape(call, X), weight = input_shape(call, WEIGHT);
    tn_list kernel = spatial_dims(weight);
    tap_table table;
    *d = (deformation){.groups = int_attribute(call, "group", 1),
                       .offset_groups = int_attribute(call, "offset_group", 1)};
    TRY(read_window_as_given(call, x, &kernel, &d->w));
    TRY(window_places(&d->w, &d->places));
    TRY(new_tap_table(call, &d->w, &table));
    d->batch = x.dims[0];
    d->channels = x.dims[1];
    d->filters = weight.dims[0];
    d->taps = table.taps;
    d->outputs = table.places;
    d->per_tap = TN_SHAPE(d->batch, d->offset_groups, 1, d->taps * d->outputs);
    if (d->groups < 1 || d->offset_groups < 1 || d->channels % d->offset_groups != 0 ||
        d->channels % d->groups != 0 || d->filters % d->groups != 0 ||
        d->channels / d->groups != weight.dims[1]) {
        return misfit("expected a group and an offset_group that divide the %" PRId64
                      " channels, and a weight [filters, channels / group, ...]",
                      d->channels);
    }
    if (!has_layout(d, input_shape(call, OFFSET), d->w.rank) ||
        (has_input(call, MASK) && !has_layout(d, input_shape(call, MASK), 1))) {
        return misfit("expected an offset along each axis, and one mask value, for each offset "
                      "group, tap and output");
    }
    return TN_OK;
}

/* A pixel is numbered in the image with its border, where this axis has a step of `step`. */
static tn_status find_sides(node_call *call, const deformation *d, int32_t axis, int64_t step,
                            cell_sides *sides)
{
    tap_table table;
    TRY(new_tap_table(call, &d->w, &table));
    add_tap_sources(&d->w, axis, 1, false, &table);
    tn_tensor *offsets =
        tn_reshape(widened(input(call, OFFSET)),
                   TN_SHAPE(d->batch, d->offset_groups, d->taps, d->w.rank, d->outputs));
    offsets = tn_reshape(tn_slice(offsets, 3, axis, axis + 1, 1), d->per_tap);
    tn_tensor *plain = tensor_of_ints(call, table.entries, TN_SHAPE(d->taps * d->outputs));
    int64_t size = d->w.size.values[axis];
    tn_tensor *at = tn_clip(tn_add(offsets, tn_cast(plain, tn_tensor_dtype(offsets))), TN_INT(-1),
                            TN_INT(size));
    tn_tensor *low = tn_floor(at);
    sides->share[1] = tn_sub(at, low);
    sides->share[0] = tn_scalar_sub(TN_INT(1), sides->share[1]);
    for (int side = 0; side < 2; side++) {
        tn_tensor *pixel = tn_add_scalar(tn_cast(low, TN_I64), TN_INT(1 + side));
        sides->pixel[side] =
            tn_mul_scalar(tn_clip(pixel, TN_INT(0), TN_INT(size + 1)), TN_INT(step));
    }
    return sides->pixel[1] && sides->share[0] ? TN_OK : failed();
}

/* What every tap of every channel meets: [batch, offset groups, their channels, taps * places]. */
static tn_tensor *sampled_taps(node_call *call, const deformation *d)
{
    tn_list border = {.count = 2 + d->w.rank, .values = {0, 0, 1, 1, 1}};
    tn_tensor *image = tn_pad(widened(input(call, X)), border, border, TN_INT(0));
    tn_shape bordered = tn_tensor_shape(image), each = d->per_tap;
    cell_sides sides[MOST_SPATIAL_AXES] = {0};
    for (int32_t axis = 0; axis < d->w.rank; axis++) {
        if (!image || find_sides(call, d, axis, dims_product(bordered, 3 + axis, bordered.rank),
                                 &sides[axis]) != TN_OK) {
            return NULL;
        }
    }
    each.dims[2] = d->channels / d->offset_groups;
    image = tn_reshape(image, TN_SHAPE(d->batch, d->offset_groups, each.dims[2],
                                       dims_product(bordered, 2, bordered.rank)));
    tn_tensor *mask =
        has_input(call, MASK) ? tn_reshape(widened(input(call, MASK)), d->per_tap) : NULL;
    tn_tensor *total = NULL;
    for (int corner = 0; corner < 1 << d->w.rank; corner++) {
        tn_tensor *pixel = sides[0].pixel[corner & 1], *share = sides[0].share[corner & 1];
        for (int32_t axis = 1; axis < d->w.rank; axis++) {
            pixel = tn_add(pixel, sides[axis].pixel[corner >> axis & 1]);
            share = tn_mul(share, sides[axis].share[corner >> axis & 1]);
        }
        share = has_input(call, MASK) ? tn_mul(share, mask) : share;
        tn_tensor *term = tn_mul(tn_gather(image, tn_broadcast_to(pixel, each), 3), share);
        total = corner == 0 ? term : tn_add(total, term);
    }
    return total;
}

static tn_status map_deform_conv(node_call *call)
{
    deformation d;
    TRY(read_deformation(call, &d));
    tn_tensor *taps = sampled_taps(call, &d);
    TRY(taps ? TN_OK : failed());
    int64_t terms = dims_product(input_shape(call, WEIGHT), 1, 2 + d.w.rank);
    tn_tensor *filters =
        tn_reshape(widened(input(call, WEIGHT)), TN_SHAPE(d.groups, d.filters / d.groups, terms));
    tn_shape result = input_shape(call, OFFSET);
    result.dims[1] = d.filters;
    tn_tensor *y = tn_reshape(
        tn_matmul(filters, tn_reshape(taps, TN_SHAPE(d.batch, d.groups, terms, d.outputs))),
        result);
    if (has_input(call, BIAS)) {
        tn_tensor *bias = tn_reshape(widened(input(call, BIAS)), TN_SHAPE(d.filters));
        y = tn_add(y, along_axis(bias, result.rank, 1));
    }
    return give(call, 0, as_dtype(y, tn_tensor_dtype(input(call, X))));
}

const op_mapping deform_conv_mappings[] = {
    {"DeformConv", map_deform_conv, INPUTS(3, 5),
     ATTRIBUTES(WINDOW_ATTRIBUTES, INTS("kernel_shape"), INT("group"), INT("offset_group")),
     .traits = MAPS_FRESH, .lack = window_lack},
    {0},
};
