#include "ops/run/copying/create.h"
#include "base/types/dtype.h"
#include "base/types/elements.h"
#include "base/types/scalar.h"
#include "ops/families/arange.h"
#include "ops/run/outputs.h"
#include "tensor/copy/copy.h"

#include <stdlib.h>

static tn_status write_terms(const tn_tensor *result, const progression *terms, void *staging)
{
    const tn_operand *view = &result->view;
    size_t size = (size_t)view->bits / 8;
    int64_t chunk = (int64_t)(STAGING_BYTES / size);
    device_address place = view_address(result->device, view);
    for (int64_t first = 0; first < terms->count; first += chunk) {
        int64_t count = terms->count - first < chunk ? terms->count - first : chunk;
        for (int64_t i = 0; i < count; i++) {
            uint64_t code = 0;
            TRY(scalar_encode(progression_term(terms, first + i), view->dtype, &code));
            element_store(staging, view->bits, i, code);
        }
        TRY(transfer_upload(place, staging, (size_t)count * size));
        place.offset += (size_t)count * size;
    }
    return TN_OK;
}

static tn_status arange(op_request *request)
{
    progression terms;
    TRY(progression_read(request->args, dtype_in(request->dtype, TN_DTYPES_INT), &terms));
    TRY(outputs_make(request));
    void *staging = staging_new(tn_dtype_bytes(request->dtype, terms.count));
    tn_status status = staging ? write_terms(request->outputs[0], &terms, staging) : failed();
    free(staging);
    return status;
}

tn_status create_run(op_request *request)
{
    switch (request->op) {
    case TN_OP_EMPTY:
        return outputs_make(request);
    case TN_OP_ZEROS:
        return output_fill(request, TN_INT(0));
    case TN_OP_ONES:
        return output_fill(request, TN_INT(1));
    case TN_OP_FULL:
        return output_fill(request, request->args->value);
    case TN_OP_ARANGE:
        return arange(request);
    default:
        return fail(TN_ERR_UNSUPPORTED_OP, "the core has no way to make its values");
    }
}
