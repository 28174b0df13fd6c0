#include "tolerance/measurement.h"
#include "base/error.h"
#include "base/sized.h"
#include "tolerance/floats.h"

#include <math.h>
#include <stdlib.h>
#include <tenon/tenon.h>

tn_status measurement_open(measurement *m, const tn_comparison *call, tn_host_view expected,
                           error_scale *out)
{
    *m = (measurement){.op = call->op,
                       .precision = call->precision,
                       .axes = call->axes ? *call->axes : TN_ALL_AXES,
                       .expected = expected,
                       .out = out};
    *out = (error_scale){.terms = 1, .scales = calloc((size_t)expected.length, sizeof(double))};
    if (!out->scales) {
        return fail(TN_ERR_OUT_OF_MEMORY, "no host memory is left");
    }
    for (int32_t i = 0; i < call->input_count && i < MAX_MEASURED_INPUTS; i++) {
        const tn_tensor *input = call->inputs[i];
        if (input != TN_NO_TENSOR) {
            m->copies[i] = tensor_values(input);
            TRY(m->copies[i] ? TN_OK : failed());
            m->inputs[i] =
                (measured_input){tn_tensor_shape(input), tn_host_buffer_view(m->copies[i]),
                                 tn_tensor_dtype(input) == TN_QFLOAT};
        }
    }
    if (call->attrs) {
        sized_read(&m->attrs, sizeof m->attrs, call->attrs);
    } else {
        m->attrs = (tn_attrs){.eps = 1e-5, .scale = 1 / sqrt((double)last_dim(&m->inputs[0]))};
    }
    return TN_OK;
}

void measurement_close(measurement *m)
{
    for (int32_t i = 0; i < MAX_MEASURED_INPUTS; i++) {
        tn_host_buffer_release(m->copies[i]);
    }
}

tn_status scale_all(const measurement *m, double scale)
{
    for (int64_t i = 0; i < m->expected.length; i++) {
        m->out->scales[i] = scale;
    }
    return TN_OK;
}

tn_status inputs_mismatch(void)
{
    return fail(TN_ERR_SHAPE, "the inputs and axes do not give a result of this length");
}

double largest_of(const measurement *m, int32_t input)
{
    return view_largest(m->inputs[input].values);
}
