#include "verify/compare.h"
#include "base/dtype.h"
#include "base/elements.h"
#include "base/scalar.h"
#include "base/shape.h"
#include "tensor/copy/to_device.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <tenon/tenon.h>

static tn_host_buffer *values_of(const tn_tensor *tensor, tn_device *host)
{
    return tn_to_host_buffer(tensor->quantized ? tn_dequantize(tensor_copy_to(host, tensor), TN_F32)
                                               : tensor);
}

static tn_scalar value_at(tn_host_view values, int64_t index)
{
    return scalar_decode(values.dtype,
                         element_load(values.data, dtype_table[values.dtype].bits, index));
}

static double largest_finite(const tn_tensor *tensor)
{
    tn_host_buffer *buffer = values_of(tensor, tensor->device);
    tn_host_view values = buffer ? tn_host_buffer_view(buffer) : (tn_host_view){0};
    double largest = 0;
    for (int64_t i = 0; i < values.length; i++) {
        double size = fabs(value_at(values, i).real);
        largest = isfinite(size) && size > largest ? size : largest;
    }
    tn_host_buffer_release(buffer);
    return largest;
}

/* How large the rounding errors of a sum can grow, in units of the precision. They follow the size
 * of its terms, however small the result is. */
static double size_of_terms(const op_request *run)
{
    const tn_operand *x = input_view(run, 0);
    double results = (double)run->outputs[0]->view.count;
    switch (op_table[run->op].family) {
    case TN_FAMILY_MATMUL:
    case TN_FAMILY_LINEAR:
        return largest_finite(run->inputs[0]) * largest_finite(run->inputs[1]) *
               sqrt((double)x->dims[x->rank - 1]);
    case TN_FAMILY_CONV:
        return largest_finite(run->inputs[0]) * largest_finite(run->inputs[1]) *
               sqrt((double)shape_product(input_view(run, 1)->dims, 1, 4));
    case TN_FAMILY_ATTENTION:
        return largest_finite(run->inputs[2]);
    case TN_FAMILY_NORM:
    case TN_FAMILY_LOSS:
        return fmax(largest_finite(run->outputs[0]), 1);
    default:
        break;
    }
    switch (run->op) {
    case TN_OP_SUM:
        return largest_finite(run->inputs[0]) * sqrt((double)x->count / results);
    case TN_OP_MEAN:
    case TN_OP_AVG_POOL2D:
        return largest_finite(run->inputs[0]);
    case TN_OP_CUMSUM:
    case TN_OP_LOG_SOFTMAX:
        return fmax(largest_finite(run->outputs[0]), 1);
    case TN_OP_INDEX_ADD:
    case TN_OP_SCATTER:
        return largest_finite(run->inputs[2]);
    default:
        return 0.1; /* the floor of a vendor's math library */
    }
}

typedef struct tolerance {
    double relative, absolute;
} tolerance;

static tolerance tolerance_for(const op_request *run, tn_dtype dtype)
{
    tn_op_family family = op_table[run->op].family;
    if (!dtype_in(dtype, TN_DTYPES_FLOAT) || family >= TN_FAMILY_COPY || family == TN_FAMILY_CAST) {
        return (tolerance){0, 0};
    }
    double precision = dtype == TN_F64 ? 1e-12 : 2e-5;
    double rounding = dtype == TN_F16 ? 0x1p-9 : (dtype == TN_BF16 ? 0x1p-6 : 0);
    return (tolerance){precision + rounding,
                       precision * (run->input_count ? size_of_terms(run) : 1)};
}

static bool agree(tn_scalar got, tn_scalar expected, tolerance allowed)
{
    if (got.type != TN_SCALAR_FLOAT) {
        return got.integer == expected.integer;
    }
    if (!isfinite(expected.real)) {
        return got.real == expected.real || (isnan(got.real) && isnan(expected.real));
    }
    return fabs(got.real - expected.real) <=
           allowed.absolute + allowed.relative * fabs(expected.real);
}

static void find_difference(tn_host_view got, tn_host_view expected, tolerance allowed,
                            difference *out)
{
    int64_t first = 0;
    int64_t count = 0;
    for (int64_t i = got.length - 1; i >= 0; i--) {
        if (!agree(value_at(got, i), value_at(expected, i), allowed)) {
            first = i;
            count++;
        }
    }
    out->found = count > 0;
    if (out->found) {
        snprintf(out->text, sizeof out->text,
                 "%" PRId64 " of %" PRId64 " elements differ; element %" PRId64
                 " is %.9g, expected %.9g",
                 count, got.length, first, value_at(got, first).real,
                 value_at(expected, first).real);
    }
}

tn_status compare_output(const op_request *reference, int32_t index, const tn_tensor *got,
                         difference *out)
{
    const tn_tensor *expected = reference->outputs[index];
    if (got->view.dtype != expected->view.dtype ||
        !shape_equal(got->view.rank, got->view.dims, expected->view.rank, expected->view.dims)) {
        out->found = true;
        snprintf(out->text, sizeof out->text, "got %s %.70s, expected %s %.70s",
                 tn_dtype_name(got->view.dtype), SHAPE_TEXT(got->view),
                 tn_dtype_name(expected->view.dtype), SHAPE_TEXT(expected->view));
        return TN_OK;
    }
    tn_host_buffer *ours = values_of(got, reference->device);
    tn_host_buffer *theirs = ours ? values_of(expected, reference->device) : NULL;
    if (theirs && got->view.count > 0) {
        find_difference(tn_host_buffer_view(ours), tn_host_buffer_view(theirs),
                        tolerance_for(reference, got->view.dtype), out);
    }
    tn_status status = theirs ? TN_OK : failed();
    tn_host_buffer_release(ours);
    tn_host_buffer_release(theirs);
    return status;
}
