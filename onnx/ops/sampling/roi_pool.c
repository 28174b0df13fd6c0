/* MaxRoiPool. The regions are read on the host, since they decide the sizes of the windows. */
#include "ops/mapping.h"

#include <math.h>

typedef struct span {
    int64_t start, end;
} span;

/* The pixels of a bin, in a region that covers those from `first` to `last`. */
static span bin_span(float first, float last, int64_t bin, int64_t bins, int64_t size)
{
    float length = fmaxf(last - first + 1, 1) / (float)bins;
    double start = (double)first + (double)floorf((float)bin * length);
    double end = (double)first + (double)ceilf((float)(bin + 1) * length);
    return (span){(int64_t)fmin(fmax(start, 0), (double)size),
                  (int64_t)fmin(fmax(end, 0), (double)size)};
}

/* Pools one axis of an image [channels, height, width], whose last row and column are added zeros.
 * A bin without pixels picks those, and a short one picks its last pixel again. */
static tn_tensor *pool_axis(node_call *call, const tn_tensor *image, int axis, const double *roi,
                            int64_t bins)
{
    float scale = (float)float_attribute(call, "spatial_scale", 1);
    float first = roundf((float)roi[3 - axis] * scale), last = roundf((float)roi[5 - axis] * scale);
    int64_t size = input_shape(call, 0).dims[axis + 1], taps = 1;
    span *spans = image ? call_memory(call, (size_t)bins, sizeof *spans) : NULL;
    for (int64_t i = 0; spans && i < bins; i++) {
        spans[i] = bin_span(first, last, i, bins, size);
        taps = spans[i].end - spans[i].start > taps ? spans[i].end - spans[i].start : taps;
    }
    tn_shape shape = TN_SHAPE(bins, taps);
    int64_t *indices =
        spans ? call_memory(call, (size_t)dims_product(shape, 0, 2), sizeof *indices) : NULL;
    if (!indices) {
        return NULL;
    }
    for (int64_t i = 0; i < bins * taps; i++) {
        span bin = spans[i / taps];
        int64_t index = bin.start + i % taps;
        indices[i] = bin.end <= bin.start ? size : index < bin.end ? index : bin.end - 1;
    }
    return tn_max(tn_take(image, tensor_of_ints(call, indices, shape), axis), TN_AXES(axis + 1),
                  false);
}

static tn_tensor *pool_region(node_call *call, const tn_tensor *images, const double *roi,
                              const tn_list *bins)
{
    tn_scope *scope = tn_scope_begin();
    if (!scope) {
        return NULL;
    }
    int64_t member = (int64_t)roi[0];
    tn_tensor *image = tn_squeeze(tn_slice(images, 0, member, member + 1, 1), TN_AXES(0));
    image = pool_axis(call, image, 1, roi, bins->values[0]);
    image = tn_escape(pool_axis(call, image, 2, roi, bins->values[1]));
    return tn_scope_end(scope) == TN_OK ? image : NULL;
}

static tn_status map_max_roi_pool(node_call *call)
{
    tn_shape shape = input_shape(call, 0), boxes = input_shape(call, 1);
    tn_list bins;
    TRY(list_attribute(call, "pooled_shape", &bins));
    if (shape.rank != 4 || boxes.rank != 2 || boxes.dims[1] != 5 || boxes.dims[0] > INT32_MAX) {
        return misfit("expected X as [batch, channels, height, width], and rois as [regions, 5]");
    }
    if (bins.count != 2 || bins.values[0] < 1 || bins.values[1] < 1) {
        return misfit("expected a pooled_shape of two sizes above 0");
    }
    if (boxes.dims[0] == 0 || dims_product(shape, 0, 4) == 0) {
        tn_shape result = TN_SHAPE(boxes.dims[0], shape.dims[1], bins.values[0], bins.values[1]);
        return give(call, 0, filled(call, result, TN_INT(0), onnx_type_dtype(input_type(call, 0))));
    }
    double *rois = NULL;
    int64_t count = 0;
    TRY(read_doubles(call, 1, &rois, &count));
    const tn_tensor **parts =
        (const tn_tensor **)call_memory(call, (size_t)boxes.dims[0], sizeof(tn_tensor *));
    if (!parts) {
        return failed();
    }
    tn_tensor *images = tn_pad(input(call, 0), TN_LIST(0, 0, 0, 0), TN_LIST(0, 0, 1, 1), TN_INT(0));
    for (int64_t i = 0; i < boxes.dims[0]; i++) {
        const double *roi = rois + 5 * i;
        if (!(roi[0] >= 0 && roi[0] < (double)shape.dims[0])) {
            return fail(TN_ERR_INDEX, "expected a batch index in [0, %" PRId64 "), got %g",
                        shape.dims[0], roi[0]);
        }
        parts[i] = pool_region(call, images, roi, &bins);
    }
    return give(call, 0, tn_stack(parts, (int32_t)boxes.dims[0], 0));
}

const op_mapping roi_pool_mappings[] = {
    {"MaxRoiPool", map_max_roi_pool, INPUTS(2, 2),
     ATTRIBUTES(REQUIRED(INTS, "pooled_shape"), FLOAT("spatial_scale"))},
    {0},
};
