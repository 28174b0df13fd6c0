#include "ops/families/arange.h"
#include "base/dtype.h"
#include "base/elements.h"
#include "base/scalar.h"
#include "tensor/copy/copy.h"

#include <math.h>
#include <stdlib.h>

/* With whole numbers the arithmetic is exact over all 64 bits. */
typedef struct progression {
    bool whole;
    __int128 start, step;
    double real_start, real_step;
    int64_t count;
} progression;

static tn_scalar term(const progression *terms, int64_t index)
{
    return terms->whole ? scalar_from_whole(terms->start + terms->step * index)
                        : TN_FLOAT(terms->real_start + terms->real_step * (double)index);
}

static tn_status read_terms(const op_args *args, bool ints, progression *terms)
{
    double distance = args->stop.real - args->start.real;
    *terms = (progression){.real_start = args->start.real, .real_step = args->step.real};
    if (!args->start.type || !args->stop.type || !args->step.type || args->step.real == 0 ||
        !isfinite(distance) || !isfinite(args->step.real)) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "expected a finite start and stop and a step other than 0, got %g, %g and %g",
                    args->start.real, args->stop.real, args->step.real);
    }
    tn_scalar bound = args->stop;
    if (bound.type == TN_SCALAR_FLOAT) {
        bound.real = args->step.real > 0 ? ceil(bound.real) : floor(bound.real);
    }
    __int128 stop = 0;
    terms->whole = scalar_whole(args->start, &terms->start) &&
                   scalar_whole(args->step, &terms->step) && scalar_whole(bound, &stop);
    if (ints && !terms->whole) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "expected whole numbers of 64 bits for an int dtype, got start %g, stop %g and "
                    "step %g",
                    args->start.real, args->stop.real, args->step.real);
    }
    __int128 count = (__int128)fmax(fmin(ceil(distance / args->step.real), 0x1p64), 0);
    if (terms->whole && terms->step != 0) {
        count = (stop - terms->start + terms->step - (terms->step > 0 ? 1 : -1)) / terms->step;
    }
    if (count > INT64_MAX) {
        return fail(TN_ERR_SHAPE, "from %g to %g in steps of %g is more than 64 bits can count",
                    args->start.real, args->stop.real, args->step.real);
    }
    terms->count = count > 0 ? (int64_t)count : 0;
    return TN_OK;
}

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
            TRY(scalar_encode(term(terms, first + i), view->dtype, &code));
            element_store(staging, view->bits, i, code);
        }
        place.offset = (size_t)first * size;
        TRY(transfer_upload(place, staging, (size_t)count * size));
    }
    return TN_OK;
}

tn_status arange_make(op_request *request)
{
    progression terms;
    TRY(read_terms(&request->args, dtype_table[request->dtype].kind == TN_KIND_INT, &terms));
    if (terms.count > 0) { /* before any allocation */
        TRY(scalar_encode(term(&terms, terms.count - 1), request->dtype, &(uint64_t){0}));
    }
    request_set_shape(request, 1, &terms.count);
    TRY(request_allocate(request));
    void *staging = staging_new(tn_dtype_bytes(request->dtype, terms.count));
    tn_status status = staging ? write_terms(request->outputs[0], &terms, staging) : failed();
    free(staging);
    return status;
}
