#include "check/runner/float_modes.h"

#include <fenv.h>
#include <float.h>

static const char *changed_mode(void)
{
    if (fegetexcept() > 0) {
        return "floating-point exceptions now trap";
    }
    /* fegetround may not look at the vector unit, so the sums try that. */
    volatile float smallest = FLT_MIN, one = 1, little = FLT_EPSILON / 8;
    volatile float subnormal = smallest / 2;
    if (fegetround() != FE_TONEAREST || one + little != 1 || one - little != 1) {
        return "results no longer round to nearest";
    }
    return subnormal * 2 != smallest ? "subnormal numbers are now flushed to zero" : NULL;
}

tn_status float_modes_check(tn_status status)
{
    const char *change = changed_mode();
    if (!change) {
        return status;
    }
    fesetenv(FE_DFL_ENV);
    return tn_set_error(TN_ERR_PLUGIN,
                        "the plugin changed the caller's floating-point modes: %s. Does it restore "
                        "them, and was it linked without -ffast-math?",
                        change);
}
