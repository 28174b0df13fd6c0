/* Fourier transforms, their windows, and the mel filter bank. */
#include "ops/checks.h"
#include "ops/signal/fourier.h"

#include <float.h>
#include <math.h>

static tn_status check_length(const char *name, int64_t length, int64_t least)
{
    if (length < least || length > MAX_FOURIER_LENGTH) {
        return misfit("%s is %" PRId64 ", but must be from %" PRId64 " to %d", name, length, least,
                      MAX_FOURIER_LENGTH);
    }
    return TN_OK;
}

/* `*length` comes in as the default. */
static tn_status read_length(node_call *call, int32_t index, const char *name, int64_t least,
                             int64_t *length)
{
    TRY(read_int(call, index, length));
    return check_length(name, *length, least);
}

static tn_status check_signal(const node_call *call)
{
    tn_shape shape = input_shape(call, 0);
    TRY(expect_kind(call, 0, "the signal", TN_KIND_FLOAT));
    if (shape.rank < 2 || shape.dims[shape.rank - 1] < 1 || shape.dims[shape.rank - 1] > 2) {
        return misfit("the signal must have rank 2 or more, and a last axis of size 1 or 2");
    }
    return TN_OK;
}

/* Small bins are differences of large sums, so a transform runs in f64 where the device can. */
static tn_tensor *precise_input(node_call *call, int32_t index)
{
    bool has_f64 = tn_device_dtype_usage(call_device(call), TN_F64) & TN_USAGE_ARITHMETIC;
    return has_f64 ? as_dtype(input(call, index), TN_F64) : widened(input(call, index));
}

/* Rows of a signal, cut or padded with zeros. */
static tn_tensor *with_length(const tn_tensor *rows, int64_t length)
{
    int64_t missing = length - tn_tensor_dim(rows, 1);
    return missing > 0 ? tn_pad(rows, TN_LIST(0, 0, 0), TN_LIST(0, missing, 0), TN_FLOAT(0))
                       : tn_slice(rows, 1, 0, length, 1);
}

/* The real signal that has this first half of a spectrum. The other half mirrors it, and so adds
 * as much again to the real part. */
static tn_tensor *from_half_spectrum(node_call *call, const tn_tensor *rows, int64_t length)
{
    tn_tensor *whole = with_length(tn_slice(rows, 1, 0, length / 2 + 1, 1), length);
    double *counts = whole ? call_memory(call, (size_t)length, sizeof(double)) : NULL;
    if (!counts) {
        return NULL;
    }
    for (int64_t bin = 0; bin <= length / 2; bin++) {
        counts[bin] = bin == 0 || 2 * bin == length ? 1 : 2;
    }
    whole =
        tn_mul(whole, tensor_of_doubles(call, counts, TN_SHAPE(length, 1), tn_tensor_dtype(whole)));
    return tn_slice(fourier_transform(call, whole, length, true), 2, 0, 1, 1);
}

static tn_status read_signal_axis(node_call *call, int32_t rank, int *axis)
{
    int64_t given = call_opset(call) < 20 ? int_attribute(call, "axis", 1) : -2;
    TRY(read_int(call, 2, &given));
    TRY(positive_axis(given, rank, axis));
    if (*axis == rank - 1) {
        return misfit("axis %" PRId64 " is the last, which holds the parts of a number", given);
    }
    return TN_OK;
}

static tn_status map_dft(node_call *call)
{
    TRY(check_signal(call));
    tn_shape shape = input_shape(call, 0);
    tn_dtype dtype = onnx_type_dtype(input_type(call, 0));
    int axis = 0, last = shape.rank - 1;
    TRY(read_signal_axis(call, shape.rank, &axis));
    bool inverse = int_attribute(call, "inverse", 0), onesided = int_attribute(call, "onesided", 0);
    bool to_real = inverse && onesided;
    int64_t given = shape.dims[axis], parts = shape.dims[last];
    if (onesided && parts != (inverse ? 2 : 1)) {
        return misfit("with onesided, the input must be %s", inverse ? "complex" : "real");
    }
    int64_t length = to_real && given <= MAX_FOURIER_LENGTH ? 2 * (given - 1) : given;
    TRY(read_length(call, 1, "dft_length", 1, &length));
    shape.dims[axis] = onesided && !inverse ? length / 2 + 1 : length;
    shape.dims[last] = to_real ? 1 : 2;
    TRY(length > given ? expect_result(call, shape) : TN_OK);
    if (tn_tensor_count(input(call, 0)) == 0) {
        return give(call, 0, filled(call, shape, TN_FLOAT(0), dtype));
    }
    int64_t bins = shape.dims[axis];
    tn_tensor *rows = tn_reshape(tn_transpose(precise_input(call, 0), axis, last - 1),
                                 TN_SHAPE(-1, given, parts));
    tn_tensor *y = to_real ? from_half_spectrum(call, rows, length)
                           : fourier_transform(call, with_length(rows, length), bins, inverse);
    y = inverse ? tn_div_scalar(y, TN_INT(length)) : y;
    shape.dims[axis] = shape.dims[last - 1];
    shape.dims[last - 1] = bins;
    return give(call, 0, tn_transpose(tn_reshape(as_dtype(y, dtype), shape), axis, last - 1));
}

/* The first bin of a real signal is real. PyTorch exports atan2 with the test `imaginary > 0`,
 * which makes the phase of a negative one -pi, although the model was trained with +pi. So such a
 * bin gets the least positive imaginary part, on the side where ONNX Runtime's rounding puts it
 * too. */
static tn_tensor *above_the_branch_cut(const tn_tensor *y)
{
    tn_tensor *real = tn_slice(tn_slice(y, 1, 0, 1, 1), 2, 0, 1, 1);
    tn_tensor *is_negative = tn_cast(tn_lt_scalar(real, TN_INT(0)), tn_tensor_dtype(y));
    const tn_tensor *parts[] = {real, tn_mul_scalar(is_negative, TN_FLOAT(FLT_MIN))};
    const tn_tensor *bins[] = {tn_concat(parts, 2, 2), tn_slice(y, 1, 1, INT64_MAX, 1)};
    return tn_concat(bins, 2, 1);
}

static tn_status map_stft(node_call *call)
{
    /* Some exporters leave out the last axis of a real signal. */
    tn_shape shape = input_shape(call, 0);
    if (shape.rank == 2) {
        TRY(expect_kind(call, 0, "the signal", TN_KIND_FLOAT));
        shape = TN_SHAPE(shape.dims[0], shape.dims[1], 1);
    } else {
        TRY(expect_rank(call, 0, "the signal", 3));
        TRY(check_signal(call));
    }
    TRY(expect_rank(call, 2, "window", 1));
    int64_t samples = shape.dims[1], parts = shape.dims[2], step = 0;
    int64_t length = has_input(call, 2) ? input_shape(call, 2).dims[0] : samples;
    TRY(read_length(call, 1, "frame_step", 1, &step));
    TRY(read_length(call, 3, "frame_length", 1, &length));
    TRY(expect_shape(call, 2, "window", TN_SHAPE(length)));
    if (length > samples) {
        return misfit("a frame has %" PRId64 " samples, but the signal only %" PRId64, length,
                      samples);
    }
    int64_t frames = (samples - length) / step + 1;
    int64_t bins = int_attribute(call, "onesided", 1) ? length / 2 + 1 : length;
    tn_shape result = TN_SHAPE(shape.dims[0], frames, bins, 2);
    tn_dtype dtype = onnx_type_dtype(input_type(call, 0));
    if (shape.dims[0] == 0) {
        return give(call, 0, filled(call, result, TN_FLOAT(0), dtype));
    }
    tn_tensor *starts = tn_mul_scalar(counting(call, frames, TN_I64), TN_INT(step));
    tn_tensor *places = tn_add(along_axis(starts, 2, 0), counting(call, length, TN_I64));
    tn_tensor *rows = tn_take(tn_reshape(precise_input(call, 0), shape), places, 1);
    if (has_input(call, 2)) {
        rows = tn_mul(rows, along_axis(precise_input(call, 2), 2, 0));
    }
    rows = tn_reshape(rows, TN_SHAPE(-1, length, parts));
    tn_tensor *y = fourier_transform(call, rows, bins, false);
    y = y && parts == 1 ? above_the_branch_cut(y) : y;
    return give(call, 0, tn_reshape(as_dtype(y, dtype), result));
}

static tn_status give_table(node_call *call, const double *values, tn_shape shape)
{
    tn_dtype dtype = onnx_type_dtype(int_attribute(call, "output_datatype", ONNX_F32));
    tn_dtype made = tn_dtype_kind(dtype) == TN_KIND_FLOAT ? dtype : TN_F32;
    return give(call, 0, as_dtype(tensor_of_doubles(call, values, shape, made), dtype));
}

enum { HANN, HAMMING, BLACKMAN };

static tn_status map_window(node_call *call)
{
    int64_t size = 0;
    TRY(read_length(call, 0, "size", 0, &size));
    TRY(expect_result(call, TN_SHAPE(size)));
    double mean = 0.5, first = 0.5, second = 0;
    if (call_variant(call) == BLACKMAN) {
        mean = 0.42;
        second = 0.08;
    } else if (call_variant(call) == HAMMING) {
        bool rounded = call_opset(call) >= 29;
        mean = float_attribute(call, "alpha", rounded ? 0.54 : 25.0 / 46);
        first = float_attribute(call, "beta", rounded ? 0.46 : 21.0 / 46);
    }
    double *values = call_memory(call, (size_t)size, sizeof(double));
    TRY(values ? TN_OK : failed());
    double period = (double)(int_attribute(call, "periodic", 1) ? size : size - 1);
    for (int64_t i = 0; i < size; i++) {
        double angle = 2 * M_PI * (double)i / period;
        values[i] = mean - first * cos(angle) + second * cos(2 * angle);
    }
    return give_table(call, values, TN_SHAPE(size));
}

/* The bins at which the filters begin, peak and end: `count` of them, evenly spaced in mels. */
static tn_status find_mel_points(node_call *call, int64_t length, int64_t *points, int64_t count)
{
    int64_t rate = 0;
    tn_scalar lowest = {0}, highest = {0};
    TRY(read_length(call, 2, "sample_rate", 1, &rate));
    TRY(read_scalar(call, 3, &lowest));
    TRY(read_scalar(call, 4, &highest));
    double low = log1p(lowest.real / 700), step = (log1p(highest.real / 700) - low) / (double)count;
    int64_t bins = length / 2 + 1;
    for (int64_t i = 0; i < count; i++) {
        double hertz = 700 * expm1(low + (double)i * step);
        double bin = floor((double)(length + 1) * hertz / (double)rate);
        if (!(bin >= 0 && bin < (double)(bins + (i == count - 1)) && step >= 0)) {
            return misfit("the edges %g and %g must rise, from 0 to half of the sample rate",
                          lowest.real, highest.real);
        }
        points[i] = (int64_t)bin;
    }
    return TN_OK;
}

static tn_status map_mel_weights(node_call *call)
{
    int64_t filters = 0, length = 0;
    TRY(read_length(call, 0, "num_mel_bins", 1, &filters));
    TRY(read_length(call, 1, "dft_length", 1, &length));
    int64_t bins = length / 2 + 1;
    TRY(expect_result(call, TN_SHAPE(bins, filters)));
    double *weights = call_memory(call, (size_t)(bins * filters), sizeof(double));
    int64_t *points = weights ? call_memory(call, (size_t)filters + 2, sizeof(int64_t)) : NULL;
    TRY(points ? TN_OK : failed());
    TRY(find_mel_points(call, length, points, filters + 2));
    for (int64_t i = 0; i < filters; i++) {
        int64_t begin = points[i], peak = points[i + 1], end = points[i + 2];
        for (int64_t bin = begin; bin < end; bin++) {
            int64_t foot = bin < peak ? begin : end;
            weights[bin * filters + i] = fabs((double)(bin - foot) / (double)(peak - foot));
        }
        weights[peak * filters + i] = 1;
    }
    return give_table(call, weights, TN_SHAPE(bins, filters));
}

#define WINDOW_ATTRIBUTES INT("periodic"), TYPE("output_datatype")

const op_mapping spectra_mappings[] = {
    {"DFT", map_dft, INPUTS(1, 3), ATTRIBUTES(INT("axis"), INT("inverse"), INT("onesided"))},
    {"STFT", map_stft, INPUTS(2, 4), ATTRIBUTES(INT("onesided"))},
    {"HannWindow", map_window, INPUTS(1, 1), ATTRIBUTES(WINDOW_ATTRIBUTES), .variant = HANN},
    {"HammingWindow", map_window, INPUTS(1, 1),
     ATTRIBUTES(WINDOW_ATTRIBUTES, FLOAT("alpha"), FLOAT("beta")), .variant = HAMMING},
    {"BlackmanWindow", map_window, INPUTS(1, 1), ATTRIBUTES(WINDOW_ATTRIBUTES),
     .variant = BLACKMAN},
    {"MelWeightMatrix", map_mel_weights, INPUTS(5, 5), ATTRIBUTES(TYPE("output_datatype"))},
    {0},
};
