#include "verify/compare.h"
#include "base/error.h"
#include "base/shape.h"
#include "tensor/copy/to_device.h"
#include "tolerance/floats.h"

#include <inttypes.h>
#include <stdio.h>
#include <tenon/tenon.h>

void difference_of_elements(difference *out, const tn_difference *wrong, tn_host_view got)
{
    int digits = tn_dtype_bits(got.dtype) == 64 ? 17 : 9;
    out->found = true;
    snprintf(out->text, sizeof out->text,
             "%" PRId64 " of %" PRId64 " elements differ; element %" PRId64
             " is %.*g, expected %.*g",
             wrong->count, got.length, wrong->first, digits, wrong->got.real, digits,
             wrong->expected.real);
}

void difference_of_index_error(difference *out)
{
    out->found = true;
    snprintf(out->text, sizeof out->text, "it gave a result, but %s", tn_last_error());
}

tn_comparison comparison_of(const op_request *request, tn_attrs *attrs)
{
    bool has_axes = op_table[request->op].family == TN_FAMILY_REDUCE;
    *attrs = op_table[request->op].attributes[0] ? request->args->attrs : no_attrs;
    attrs->size = sizeof *attrs;
    return (tn_comparison){.size = sizeof(tn_comparison),
                           .op = request->op,
                           .inputs = request->inputs,
                           .input_count = request->input_count,
                           .attrs = attrs,
                           .axes = has_axes ? &request->args->axes : NULL};
}

static tn_status compare_values(const tn_comparison *call, tn_host_view expected, tn_host_view got,
                                difference *out)
{
    tn_difference wrong = {.size = sizeof wrong};
    TRY(tn_compare(call, expected, got, &wrong));
    if (wrong.count > 0) {
        difference_of_elements(out, &wrong, got);
    }
    return TN_OK;
}

tn_status compare_output(const tn_comparison *call, const tn_tensor *expected, const tn_tensor *got,
                         difference *out)
{
    if (got->view.dtype != expected->view.dtype ||
        !shape_equal(got->view.rank, got->view.dims, expected->view.rank, expected->view.dims)) {
        out->found = true;
        snprintf(out->text, sizeof out->text, "got %s %.70s, expected %s %.70s",
                 tn_dtype_name(got->view.dtype), SHAPE_TEXT(got->view),
                 tn_dtype_name(expected->view.dtype), SHAPE_TEXT(expected->view));
        return TN_OK;
    }
    /* The host expands a quantized result, so that the device's dequantize is not judged too. */
    bool quantized = got->view.dtype == TN_QFLOAT;
    tn_tensor held = *got;
    held.narrowed = false;
    tn_host_buffer *ours =
        tensor_values(quantized ? tensor_copy_to(tn_tensor_device(expected), got) : &held);
    tn_host_buffer *theirs = ours ? tensor_values(expected) : NULL;
    tn_status status =
        theirs ? compare_values(call, tn_host_buffer_view(theirs), tn_host_buffer_view(ours), out)
               : failed();
    tn_host_buffer_release(ours);
    tn_host_buffer_release(theirs);
    return status;
}
