#include "autodiff/custom_gradient.h"
#include "layers.h"
#include "runtime/loader/op_search.h"

#include <stdlib.h>

const custom_gradient *custom_gradient_of(const custom_op *op)
{
    return op->layer_data[LAYER_AUTODIFF];
}

bool custom_has_gradient(const op_request *request)
{
    const char *name = request->custom->spec.gradient;
    saved_error earlier = error_suspend();
    const custom_op *op = name ? custom_op_for(request->device, name) : NULL;
    error_resume(earlier, true);
    return custom_gradient_of(request->custom) ||
           (op && (custom_op_formula(op) ||
                   custom_op_has_kernel(op, request->device, input_dtype(request, 0))));
}

tn_status tn_register_gradient(tn_backend *backend, const char *name, tn_gradient_fn function,
                               void *context)
{
    if (!backend) {
        return null_handle(__func__);
    }
    custom_op *op = name ? custom_op_find(backend, name) : NULL;
    if (!op) {
        return fail(TN_ERR_UNSUPPORTED_OP, "%s: backend %s has no custom op '%s'", __func__,
                    backend->name, name ? name : "");
    }
    custom_gradient *gradient = malloc(sizeof *gradient);
    if (!gradient) {
        return fail(TN_ERR_OUT_OF_MEMORY, "no host memory is left for a gradient's record");
    }
    *gradient = (custom_gradient){function, context};
    if (!function || !atomic_compare_exchange_strong(&op->layer_data[LAYER_AUTODIFF],
                                                     &(void *){NULL}, gradient)) {
        free(gradient);
        return fail(TN_ERR_INVALID_ARGUMENT, "%s: %s %s", __func__, name,
                    function ? "has a gradient already" : "needs a function, got NULL");
    }
    return TN_OK;
}
