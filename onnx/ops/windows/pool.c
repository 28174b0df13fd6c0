/* The pools, and LRN, which is a mean over neighbouring channels. */
#include "ops/windows/window.h"

#define POOL_ATTRIBUTES                                                                            \
    WINDOW_ATTRIBUTES, AUTO_PAD, REQUIRED(INTS, "kernel_shape"), INT("ceil_mode")

/* The table of pixels, in which a tap in the padding stands for its window's first pixel. So such a
 * tap neither wins nor changes which of two equal pixels comes first. */
static tn_tensor *met_pixels(node_call *call, const window *w, bool row_major)
{
    tap_table table;
    if (pixel_table(call, w, row_major, &table) != TN_OK) {
        return NULL;
    }
    int64_t count = table.taps * table.places;
    for (int64_t place = 0; place < table.places; place++) {
        int64_t first = place;
        while (first < count && table.entries[first] < 0) {
            first += table.places;
        }
        int64_t stand_in = first < count ? table.entries[first] : 0;
        for (int64_t i = place; i < count; i += table.places) {
            table.entries[i] = table.entries[i] < 0 ? stand_in : table.entries[i];
        }
    }
    return tensor_of_ints(call, table.entries, TN_SHAPE(table.taps, table.places));
}

/* Where each window's first maximum lies in all of x. */
static tn_tensor *maximum_indices(node_call *call, const window *w, const tn_tensor *x,
                                  tn_shape result)
{
    tn_shape shape = tn_tensor_shape(x);
    int64_t planes = dims_product(shape, 0, 2), area = dims_product(shape, 2, shape.rank);
    tn_tensor *pixels = met_pixels(call, w, true);
    tn_tensor *winners =
        tn_argmax(tn_take(tn_reshape(x, TN_SHAPE(planes, area)), pixels, 1), 1, false);
    if (winners && int_attribute(call, "storage_order", 0) != 0) {
        pixels = met_pixels(call, w, false);
    }
    tn_tensor *starts = tn_mul_scalar(counting(call, planes, TN_I64), TN_INT(area));
    return tn_reshape(tn_add(tn_gather(pixels, winners, 0), along_axis(starts, 2, 0)), result);
}

static tn_status map_max_pool(node_call *call)
{
    window w;
    TRY(read_window(call, input_shape(call, 0), NULL, &w));
    const tn_tensor *x = input(call, 0);
    tn_dtype dtype = tn_tensor_dtype(x);
    x = dtype == TN_I8 || dtype == TN_U8 ? tn_cast(x, TN_F32) : x;
    tn_tensor *y = tn_max_pool(x, w.kernel, w.stride, window_padding(&w), w.dilation, w.ceil_mode);
    TRY(give(call, 0, as_dtype(y, dtype)));
    return has_output(call, 1) ? give(call, 1, maximum_indices(call, &w, x, tn_tensor_shape(y)))
                               : TN_OK;
}

/* ONNX does not say whether count_include_pad counts the taps that ceil_mode puts past the padding.
 * Its reference counts them, and PyTorch and ONNX Runtime do not. PyTorch's exports settle that for
 * windows without dilation, but nothing does for the others. */
static tn_status check_divisor_is_agreed(const window *w)
{
    tn_list places;
    TRY(window_places(w, &places));
    for (int32_t i = 0; i < w->rank; i++) {
        if (window_span(w, i) > w->kernel.values[i] &&
            window_overhang(w, &places, i) > w->after.values[i]) {
            return unsupported("count_include_pad for a dilated window that ceil_mode puts past "
                               "the padding, since runtimes disagree on its divisor");
        }
    }
    return TN_OK;
}

static tn_status map_average_pool(node_call *call)
{
    window w;
    TRY(read_window(call, input_shape(call, 0), NULL, &w));
    bool counts_padding = int_attribute(call, "count_include_pad", 0) != 0;
    TRY(counts_padding && w.ceil_mode ? check_divisor_is_agreed(&w) : TN_OK);
    return give(call, 0,
                tn_avg_pool(input(call, 0), w.kernel, w.stride, window_padding(&w), w.dilation,
                            w.ceil_mode, counts_padding));
}

static tn_status read_power(const node_call *call, int64_t *p)
{
    *p = int_attribute(call, "p", 2);
    return *p >= 1 ? TN_OK : misfit("expected a p of 1 or more, got %" PRId64, *p);
}

static tn_tensor *powers_of(const tn_tensor *x, int64_t p)
{
    tn_tensor *wide = widened(x);
    return p == 2 ? tn_square(wide) : tn_pow_scalar(tn_abs(wide), TN_FLOAT((double)p));
}

static tn_status give_root(node_call *call, const tn_tensor *sums, int64_t p)
{
    tn_tensor *roots = p == 2 ? tn_sqrt(sums) : tn_pow_scalar(sums, TN_FLOAT(1 / (double)p));
    return give(call, 0, as_dtype(roots, tn_tensor_dtype(input(call, 0))));
}

/* What ceil_mode adds becomes padding, so that every mean is of the same number of taps. */
static tn_status map_lp_pool(node_call *call)
{
    window w;
    int64_t p = 0;
    TRY(read_power(call, &p));
    TRY(read_window(call, input_shape(call, 0), NULL, &w));
    TRY(ceil_mode_as_padding(&w));
    double taps = 1;
    for (int32_t i = 0; i < w.rank; i++) {
        taps *= (double)w.kernel.values[i];
    }
    tn_tensor *means = tn_avg_pool(powers_of(input(call, 0), p), w.kernel, w.stride,
                                   window_padding(&w), w.dilation, false, true);
    return give_root(call, tn_mul_scalar(means, TN_FLOAT(taps)), p);
}

enum { GLOBAL_AVERAGE, GLOBAL_MAX, GLOBAL_LP };

static tn_status map_global_pool(node_call *call)
{
    const tn_tensor *x = input(call, 0);
    tn_list axes = spatial_dims(input_shape(call, 0));
    if (axes.count == 0) {
        return misfit("expected a batch, channels and spatial axes, got rank %d", rank_of(x));
    }
    for (int32_t i = 0; i < axes.count; i++) {
        axes.values[i] = 2 + i;
    }
    if (call_variant(call) != GLOBAL_LP) {
        return give(call, 0, (call_variant(call) == GLOBAL_MAX ? tn_max : tn_mean)(x, axes, true));
    }
    int64_t p = 0;
    TRY(read_power(call, &p));
    return give_root(call, tn_sum(powers_of(x, p), axes, true), p);
}

static tn_status map_lrn(node_call *call)
{
    const tn_tensor *x = input(call, 0);
    tn_shape shape = input_shape(call, 0);
    int64_t size = int_attribute(call, "size", 0);
    if (shape.rank < 2 || size < 1 || size > INT32_MAX) {
        return misfit("expected a batch and channels, and a size from 1 to %d, got rank %d and "
                      "size %" PRId64,
                      INT32_MAX, shape.rank, size);
    }
    if (dims_product(shape, 0, shape.rank) == 0) {
        return give(call, 0, x);
    }
    /* Taps that are further away than this meet no channel. */
    int64_t furthest = shape.dims[1] - 1;
    int64_t before = (size - 1) / 2 < furthest ? (size - 1) / 2 : furthest;
    int64_t after = size / 2 < furthest ? size / 2 : furthest, taps = before + 1 + after;
    tn_tensor *wide = widened(x);
    tn_tensor *squares = tn_reshape(tn_square(wide), TN_SHAPE(shape.dims[0], 1, shape.dims[1], -1));
    tn_tensor *means = tn_avg_pool(squares, TN_LIST(taps, 1), TN_LIST(1),
                                   TN_LIST(before, 0, after, 0), TN_LIST(1), false, true);
    double alpha = float_attribute(call, "alpha", 1e-4) * (double)taps / (double)size;
    tn_tensor *base = tn_add_scalar(tn_mul_scalar(tn_reshape(means, shape), TN_FLOAT(alpha)),
                                    TN_FLOAT(float_attribute(call, "bias", 1)));
    tn_tensor *divisor = tn_pow_scalar(base, TN_FLOAT(float_attribute(call, "beta", 0.75)));
    return give(call, 0, as_dtype(tn_div(wide, divisor), tn_tensor_dtype(x)));
}

const op_mapping pool_mappings[] = {
    {"MaxPool", map_max_pool, INPUTS(1, 1), OUTPUTS(2),
     ATTRIBUTES(POOL_ATTRIBUTES, INT("storage_order")), .traits = MAPS_FRESH, .lack = window_lack},
    {"AveragePool", map_average_pool, INPUTS(1, 1),
     ATTRIBUTES(POOL_ATTRIBUTES, INT("count_include_pad")), .traits = MAPS_FRESH,
     .lack = window_lack},
    {"LpPool", map_lp_pool, INPUTS(1, 1), ATTRIBUTES(POOL_ATTRIBUTES, INT("p")),
     .traits = MAPS_FRESH, .lack = window_lack},
    {"GlobalAveragePool", map_global_pool, INPUTS(1, 1), .traits = MAPS_FRESH,
     .variant = GLOBAL_AVERAGE},
    {"GlobalMaxPool", map_global_pool, INPUTS(1, 1), .traits = MAPS_FRESH, .variant = GLOBAL_MAX},
    {"GlobalLpPool", map_global_pool, INPUTS(1, 1), ATTRIBUTES(INT("p")), .traits = MAPS_FRESH,
     .variant = GLOBAL_LP},
    {"LRN", map_lrn, INPUTS(1, 1),
     ATTRIBUTES(REQUIRED(INT, "size"), FLOAT("alpha"), FLOAT("beta"), FLOAT("bias"))},
    {0},
};
