#include "layers.h"

/* trace comes last, so that its times leave out the work of the others. */
const op_layer op_layers[] = {
    {DETOUR_AUTODIFF, autodiff_apply},
    {DETOUR_VERIFY, verify_apply},
    {DETOUR_TRACE, trace_apply},
    {0, NULL},
};
