/* Ops that put the elements of windows back into an image. */
#include "ops/checks.h"
#include "ops/windows/window.h"

static tn_status unpooled_shape(node_call *call, tn_shape *shape)
{
    window w;
    *shape = input_shape(call, 0);
    TRY(read_any_window(call, *shape, NULL, &w));
    if (has_input(call, 2)) {
        TRY(expect_shape(call, 2, "output_shape", TN_SHAPE(shape->rank)));
        return read_shape(call, 2, shape);
    }
    for (int32_t i = 0; i < w.rank; i++) {
        __int128 size = (__int128)(w.size.values[i] - 1) * w.stride.values[i] + w.kernel.values[i] -
                        w.before.values[i] - w.after.values[i];
        if (size < 0 || size > INT64_MAX) {
            return misfit("the strides and pads give spatial axis %d no valid size", i);
        }
        shape->dims[2 + i] = (int64_t)size;
    }
    return TN_OK;
}

static tn_tensor *flattened(const tn_tensor *x)
{
    return tn_reshape(x, TN_SHAPE(-1));
}

static tn_status map_max_unpool(node_call *call)
{
    tn_shape shape;
    TRY(unpooled_shape(call, &shape));
    TRY(expect_shape(call, 1, "I", input_shape(call, 0)));
    TRY(expect_result(call, shape));
    tn_tensor *zeros = filled(call, shape, TN_INT(0), tn_tensor_dtype(input(call, 0)));
    tn_tensor *y = tn_scatter(flattened(zeros), flattened(input(call, 1)),
                              flattened(input(call, 0)), 0, false);
    return give(call, 0, tn_reshape(y, shape));
}

/* What falls in the padding is added to one more pixel, which is then left out. */
static tn_status map_col2im(node_call *call)
{
    tn_shape columns = input_shape(call, 0), image = TN_SHAPE(1, 1);
    tn_list size, kernel;
    TRY(read_list(call, 1, &size));
    TRY(read_list(call, 2, &kernel));
    if (size.count > TN_MAX_RANK - image.rank) {
        return unsupported("an image with %d spatial axes", size.count);
    }
    for (int32_t i = 0; i < size.count; i++) {
        image.dims[image.rank++] = size.values[i];
    }
    window w;
    tap_table table;
    TRY(read_any_window(call, image, &kernel, &w));
    TRY(expect_result(call, image));
    TRY(pixel_table(call, &w, true, &table));
    if (columns.rank != 3 || columns.dims[1] % table.taps != 0 || columns.dims[2] != table.places) {
        return misfit("expected an input [batch, channels * %" PRId64 ", %" PRId64 "]", table.taps,
                      table.places);
    }
    int64_t area = dims_product(image, 2, image.rank), count = table.taps * table.places;
    for (int64_t i = 0; i < count; i++) {
        table.entries[i] = table.entries[i] < 0 ? 0 : table.entries[i] + 1;
    }
    image.dims[0] = columns.dims[0];
    image.dims[1] = columns.dims[1] / table.taps;
    const tn_tensor *x = input(call, 0);
    tn_tensor *zeros =
        filled(call, TN_SHAPE(image.dims[0], image.dims[1], area + (area < INT64_MAX)), TN_INT(0),
               tn_tensor_dtype(x));
    tn_tensor *sums = tn_index_add(zeros, tensor_of_ints(call, table.entries, TN_SHAPE(count)),
                                   tn_reshape(x, TN_SHAPE(image.dims[0], image.dims[1], count)), 2);
    return give(call, 0, tn_reshape(tn_slice(sums, 2, 1, INT64_MAX, 1), image));
}

const op_mapping unpool_mappings[] = {
    {"MaxUnpool", map_max_unpool, INPUTS(2, 3),
     ATTRIBUTES(REQUIRED(INTS, "kernel_shape"), INTS("strides"), INTS("pads")),
     .traits = MAPS_FRESH},
    {"Col2Im", map_col2im, INPUTS(3, 3), ATTRIBUTES(WINDOW_ATTRIBUTES), .traits = MAPS_FRESH},
    {0},
};
