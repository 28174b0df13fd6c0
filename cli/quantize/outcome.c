#include "quantize/outcome.h"
#include "frame/output.h"
#include "frame/progress.h"

#include <math.h>

enum { SLICE_ELEMENTS = 1 << 18 };

typedef struct sums {
    double original, difference; /* of squares */
    double largest;
} sums;

static bool has_format(const tn_file_entry *entry, const tn_quantization *format)
{
    return entry->scheme == format->scheme && entry->bits == format->bits &&
           entry->block == format->block && entry->scale_dtype == format->scale_dtype &&
           entry->axis == entry->rank - 1;
}

/* NULL for a tensor to quantize. The narrow floats usually come with scales of their own, and a
 * convolution's last axis is too short for blocks. */
static const char *reason_to_copy(const settings *asked, const tn_file_entry *entry)
{
    tn_dtype dtype = entry->dtype;
    if (settings_keep(asked, entry->name)) {
        return "kept";
    }
    if (dtype != TN_F64 && dtype != TN_F32 && dtype != TN_F16 && dtype != TN_BF16 &&
        dtype != TN_QFLOAT) {
        return "not a wide float";
    }
    if (entry->rank < 2 || (entry->rank > 2 && entry->dims[entry->rank - 1] < TN_DEFAULT_BLOCK)) {
        return "not a matrix";
    }
    if (entry->bytes == 0) {
        return "empty";
    }
    return has_format(entry, &asked->format) ? "already in this scheme" : NULL;
}

static bool add_slice(const tn_tensor *original, const tn_tensor *quantized, sums *total)
{
    tn_host_buffer *before = tn_to_host_buffer(tn_cast(original, TN_F32));
    tn_host_buffer *after = before ? tn_to_host_buffer(tn_dequantize(quantized, TN_F32)) : NULL;
    const float *x = after ? tn_host_buffer_data(before, TN_F32) : NULL;
    const float *y = x ? tn_host_buffer_data(after, TN_F32) : NULL;
    sums so_far = *total;
    for (int64_t i = 0, count = y ? tn_host_buffer_length(after) : 0; i < count; i++) {
        double difference = fabs((double)x[i] - y[i]);
        so_far.original += (double)x[i] * x[i];
        so_far.difference += difference * difference;
        so_far.largest = difference > so_far.largest ? difference : so_far.largest;
    }
    *total = so_far;
    tn_host_buffer_release(after);
    tn_host_buffer_release(before);
    return y;
}

static bool measure(const tn_tensor *original, outcome *result)
{
    int64_t rows = tn_tensor_dim(original, 0);
    int64_t step = 1 + SLICE_ELEMENTS / (tn_tensor_count(original) / rows);
    sums total = {0};
    bool ok = true;
    for (int64_t row = 0; row < rows && ok; row += step) {
        tn_scope *scope = tn_scope_begin();
        ok = scope && add_slice(tn_slice(original, 0, row, row + step, 1),
                                tn_slice(result->tensor, 0, row, row + step, 1), &total);
        tn_scope_end(scope);
    }
    result->error = total.difference == 0 ? 0 : sqrt(total.difference / total.original);
    result->largest_error = total.largest;
    return ok;
}

/* The original is a copy, since pages that were read through the mapping would stay resident. */
static bool quantize(const settings *asked, const tn_file *file, outcome *result)
{
    tn_tensor *original =
        tn_file_copy(file, result->entry.name, TN_OPTIONS(.device = asked->device));
    if (original && result->entry.scheme) {
        tn_tensor *expanded = tn_dequantize(original, TN_F32);
        tn_release(original);
        original = expanded;
    }
    result->tensor = original ? tn_quantize_with(original, &asked->format) : NULL;
    bool ok = result->tensor && measure(original, result);
    if (original && !ok) {
        tn_set_error(tn_last_status(), "%s: tensor '%s': %s", asked->input, result->name,
                     tn_last_error());
    }
    tn_release(original);
    return ok;
}

static bool count_bytes(outcome *result)
{
    tn_tensor *values = tn_quantized_values(result->tensor);
    tn_tensor *scales = values ? tn_quantized_scales(result->tensor) : NULL;
    bool ok = scales;
    result->bytes = ok ? tn_tensor_bytes(values) + tn_tensor_bytes(scales) : 0;
    tn_release(scales);
    tn_release(values);
    return ok;
}

bool outcome_make(const settings *asked, const tn_file *file, outcome *result)
{
    result->name = tn_file_format(file) == TN_FORMAT_NPY ? "out" : result->entry.name;
    result->why_copied = reason_to_copy(asked, &result->entry);
    if (!result->why_copied && !quantize(asked, file, result)) {
        return false;
    }
    if (!isfinite(result->error)) {
        progress_clear();
        report(
            "warning: tensor '%s' is copied, since it holds a NaN, an infinity or a value that is "
            "too large for the scheme's scales",
            result->name);
        result->why_copied = "out of range";
        tn_release(result->tensor);
    }
    if (result->why_copied) {
        result->tensor =
            tn_file_tensor(file, result->entry.name, TN_OPTIONS(.device = asked->device));
    }
    result->bytes = result->entry.bytes;
    return result->tensor && (tn_tensor_dtype(result->tensor) != TN_QFLOAT || count_bytes(result));
}
