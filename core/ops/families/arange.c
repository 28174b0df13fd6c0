#include "ops/families/arange.h"
#include "base/error.h"
#include "base/types/scalar.h"

#include <math.h>

tn_scalar progression_term(const progression *terms, int64_t index)
{
    return terms->whole ? scalar_from_whole(terms->start + terms->step * index)
                        : TN_FLOAT(terms->real_start + terms->real_step * (double)index);
}

tn_status progression_read(const op_args *args, bool ints, progression *terms)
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
