/* RoiAlign. Each sample has two taps along each axis, and a tap picks a pixel's channels. */
#include "ops/sampling/operands.h"

#include <math.h>
#include <stdlib.h>

/* Regions are pooled in blocks of about this many picked elements. */
enum { BLOCK_ELEMENTS = 1 << 22, MOST_SAMPLES = 1 << 22 };

/* Each pair is for the height and the width. */
typedef struct roi_job {
    node_call *call;
    const tn_tensor *pixels; /* [batch * height * width, channels] */
    tn_dtype dtype;
    int64_t channels, sizes[2], bins[2];
    double scale, offset;
    bool takes_max;
} roi_job;

typedef struct tap_set {
    tn_tensor *indices, *weights; /* both [regions, bins, 2 * samples] */
} tap_set;

static tn_tensor *roi_edge(const roi_job *job, const tn_tensor *rois, int column)
{
    tn_tensor *edge = tn_unsqueeze(tn_slice(rois, 1, column, column + 1, 1), TN_AXES(2));
    return tn_sub_scalar(tn_mul_scalar(edge, TN_FLOAT(job->scale)), TN_FLOAT(job->offset));
}

static tn_tensor *side_by_side(const tn_tensor *a, const tn_tensor *b)
{
    return tn_concat((const tn_tensor *[]){a, b}, 2, 2);
}

/* A sample up to one pixel outside the image moves to its edge. One further out weighs nothing. */
static tap_set taps_along(const roi_job *job, const tn_tensor *rois, int side, int64_t samples)
{
    tn_scalar last = TN_INT(job->sizes[side] - 1);
    tn_tensor *start = roi_edge(job, rois, 1 - side);
    tn_tensor *length = tn_sub(roi_edge(job, rois, 3 - side), start);
    length = job->offset == 0 ? tn_maximum_scalar(length, TN_INT(1)) : length;
    tn_tensor *bin = tn_div_scalar(length, TN_INT(job->bins[side]));
    tn_tensor *bins = along_axis(counting(job->call, job->bins[side], job->dtype), 3, 1);
    tn_tensor *steps = tn_add_scalar(counting(job->call, samples, job->dtype), TN_FLOAT(0.5));
    tn_tensor *places = tn_add(tn_add(start, tn_mul(bins, bin)),
                               tn_div_scalar(tn_mul(steps, bin), TN_INT(samples)));
    tn_tensor *counts = tn_cast(
        tn_and(tn_ge_scalar(places, TN_INT(-1)), tn_le_scalar(places, TN_INT(job->sizes[side]))),
        job->dtype);
    places = tn_clip(places, TN_INT(0), last);
    tn_tensor *low = tn_floor(places);
    tn_tensor *upper = tn_mul(tn_sub(places, low), counts);
    tn_tensor *indices = tn_cast(side_by_side(low, tn_add_scalar(low, TN_INT(1))), TN_I64);
    return (tap_set){tn_clip(indices, TN_INT(0), last), side_by_side(tn_sub(counts, upper), upper)};
}

/* Some regions' taps along both axes, combined as [regions, bins, bins, taps, taps]. */
static tn_tensor *crossed(const tn_tensor *rows, const tn_tensor *columns, int64_t first,
                          int64_t end, tn_tensor *(*combine)(const tn_tensor *, const tn_tensor *))
{
    return combine(tn_unsqueeze(tn_slice(rows, 0, first, end, 1), TN_AXES(2, 4)),
                   tn_unsqueeze(tn_slice(columns, 0, first, end, 1), TN_AXES(1, 3)));
}

static tn_tensor *pool_block(const roi_job *job, const tap_set *rows, const tap_set *columns,
                             int64_t first, int64_t end)
{
    tn_scope *scope = tn_scope_begin();
    if (!scope) {
        return NULL;
    }
    tn_tensor *picked =
        tn_take(job->pixels, crossed(rows->indices, columns->indices, first, end, tn_add), 0);
    tn_tensor *weights = crossed(rows->weights, columns->weights, first, end, tn_mul);
    tn_tensor *terms = tn_mul(picked, tn_unsqueeze(weights, TN_AXES(5)));
    tn_tensor *pooled = (job->takes_max ? tn_max : tn_sum)(terms, TN_AXES(3, 4), false);
    pooled = tn_escape(pooled);
    return tn_scope_end(scope) == TN_OK ? pooled : NULL;
}

/* Gives [regions, bins, bins, channels] for regions that have the same numbers of samples in a bin.
 * `origins` has the first pixel of each one's image. */
static tn_tensor *pool_alike(const roi_job *job, const tn_tensor *rois, const tn_tensor *origins,
                             const int64_t samples[2])
{
    if (!rois) {
        return NULL;
    }
    int64_t count = tn_tensor_dim(rois, 0);
    int64_t each = dims_product(TN_SHAPE(job->bins[0], samples[0], job->bins[1], samples[1]), 0, 4);
    if (each == 0) {
        return filled(job->call, TN_SHAPE(count, job->bins[0], job->bins[1], job->channels),
                      TN_INT(0), job->dtype);
    }
    if (each > MOST_SAMPLES) {
        (void)unsupported("a region with more than %d samples", MOST_SAMPLES);
        return NULL;
    }
    int64_t block = BLOCK_ELEMENTS / 4 / each / job->channels + 1;
    int64_t blocks = (count - 1) / block + 1;
    const tn_tensor **parts =
        (const tn_tensor **)call_memory(job->call, (size_t)blocks, sizeof(tn_tensor *));
    if (!parts) {
        return NULL;
    }
    tap_set rows = taps_along(job, rois, 0, samples[0]);
    tap_set columns = taps_along(job, rois, 1, samples[1]);
    rows.indices =
        tn_add(tn_mul_scalar(rows.indices, TN_INT(job->sizes[1])), along_axis(origins, 3, 0));
    if (!job->takes_max) {
        rows.weights = tn_div_scalar(rows.weights, TN_INT(samples[0] * samples[1]));
    }
    for (int64_t i = 0; i < blocks; i++) {
        parts[i] = pool_block(job, &rows, &columns, i * block, (i + 1) * block);
    }
    return tn_concat(parts, (int32_t)blocks, 0);
}

typedef struct region {
    int64_t samples[2], number;
} region;

static int by_samples(const void *left, const void *right)
{
    const region *a = left, *b = right;
    int side = a->samples[0] == b->samples[0];
    return (a->samples[side] > b->samples[side]) - (a->samples[side] < b->samples[side]);
}

/* One for each pixel that a bin spans. Rounding decides that count, so f32 stays f32. */
static int64_t samples_for(const roi_job *job, const double *roi, int side)
{
    double low = roi[1 - side], high = roi[3 - side], bins = (double)job->bins[side];
    float scale = (float)job->scale, offset = (float)job->offset;
    float start = (float)low * scale, end = (float)high * scale;
    double span = job->dtype == TN_F64
                      ? (high - low) * job->scale / bins
                      : (double)(((end - offset) - (start - offset)) / (float)bins);
    return (int64_t)fmin(fmax(ceil(span), job->offset == 0), MOST_SAMPLES + 1);
}

/* Without a sampling_ratio, the number of samples follows a region's size. So the regions are read,
 * pooled in groups, and put back in their order. */
static tn_tensor *pool_by_size(const roi_job *job, const tn_tensor *rois, const tn_tensor *origins)
{
    double *values = NULL;
    int64_t count = 0;
    if (read_doubles(job->call, 1, &values, &count) != TN_OK) {
        return NULL;
    }
    count /= 4;
    region *regions = call_memory(job->call, (size_t)count, sizeof *regions);
    int64_t *order = call_memory(job->call, (size_t)count, 2 * sizeof *order);
    const tn_tensor **groups =
        (const tn_tensor **)call_memory(job->call, (size_t)count, sizeof(tn_tensor *));
    if (!regions || !order || !groups) {
        return NULL;
    }
    for (int64_t i = 0; i < count; i++) {
        const double *roi = values + 4 * i;
        regions[i] = (region){{samples_for(job, roi, 0), samples_for(job, roi, 1)}, i};
    }
    qsort(regions, (size_t)count, sizeof *regions, by_samples);
    int64_t *places = order + count;
    int32_t group_count = 0;
    for (int64_t first = 0, end = 0; first < count; first = end) {
        for (; end < count && by_samples(&regions[first], &regions[end]) == 0; end++) {
            order[end] = regions[end].number;
            places[order[end]] = end;
        }
        tn_tensor *members = tensor_of_ints(job->call, order + first, TN_SHAPE(end - first));
        groups[group_count++] = pool_alike(job, tn_take(rois, members, 0),
                                           tn_take(origins, members, 0), regions[first].samples);
    }
    return tn_take(tn_concat(groups, group_count, 0),
                   tensor_of_ints(job->call, places, TN_SHAPE(count)), 0);
}

static tn_status map_roi_align(node_call *call)
{
    tn_shape shape = input_shape(call, 0), boxes = input_shape(call, 1);
    int64_t ratio = int_attribute(call, "sampling_ratio", 0);
    bool shifts = find_attribute(call, "coordinate_transformation_mode")
                      ? choice_attribute(call, "coordinate_transformation_mode") == 0
                      : call_opset(call) >= 16;
    if (shape.rank != 4 || boxes.rank != 2 || boxes.dims[1] != 4 || boxes.dims[0] > INT32_MAX) {
        return misfit("expected X as [batch, channels, height, width], and rois as [regions, 4]");
    }
    roi_job job = {
        .call = call,
        .dtype = input_type(call, 0) == ONNX_F64 ? TN_F64 : TN_F32,
        .channels = shape.dims[1],
        .sizes = {shape.dims[2], shape.dims[3]},
        .bins = {int_attribute(call, "output_height", 1), int_attribute(call, "output_width", 1)},
        .scale = float_attribute(call, "spatial_scale", 1),
        .offset = shifts ? 0.5 : 0,
        .takes_max = choice_attribute(call, "mode")};
    if (job.bins[0] < 1 || job.bins[1] < 1 || ratio < 0) {
        return misfit("expected an output size above 0, and a sampling_ratio of 0 or more");
    }
    const tn_tensor *members = input(call, 2);
    TRY(tn_tensor_check_shape(members, TN_SHAPE(boxes.dims[0])));
    if (boxes.dims[0] == 0 || job.channels == 0) {
        tn_shape result = TN_SHAPE(boxes.dims[0], job.channels, job.bins[0], job.bins[1]);
        return give(call, 0, as_first_dtype(call, filled(call, result, TN_INT(0), job.dtype)));
    }
    if (dims_product(shape, 0, 4) == 0) {
        return misfit("expected an X with pixels to sample, got an empty one");
    }
    tn_tensor *images = tn_permute(as_dtype(input(call, 0), job.dtype), TN_AXES(0, 2, 3, 1));
    job.pixels = tn_reshape(tn_contiguous(images), TN_SHAPE(-1, job.channels));
    tn_tensor *rois = as_dtype(input(call, 1), job.dtype);
    tn_tensor *origins = tn_mul_scalar(tn_take(counting(call, shape.dims[0], TN_I64), members, 0),
                                       TN_INT(dims_product(shape, 2, 4)));
    tn_tensor *pooled = ratio ? pool_alike(&job, rois, origins, (const int64_t[]){ratio, ratio})
                              : pool_by_size(&job, rois, origins);
    return give(call, 0, as_first_dtype(call, tn_permute(pooled, TN_AXES(0, 3, 1, 2))));
}

const op_mapping roi_align_mappings[] = {
    {"RoiAlign", map_roi_align, INPUTS(3, 3),
     ATTRIBUTES(CHOICE("mode", "avg", "max"),
                CHOICE("coordinate_transformation_mode", "half_pixel", "output_half_pixel"),
                INT("output_height"), INT("output_width"), INT("sampling_ratio"),
                FLOAT("spatial_scale"))},
    {0},
};
