#include "ops/run/fallback.h"
#include "base/layout.h"
#include "base/log.h"
#include "ops/run/dispatch.h"
#include "runtime/loader/choice.h"
#include "runtime/runtime.h"
#include "tensor/copy/read_write.h"
#include "tensor/copy/to_device.h"

#include <stdio.h>

/* "add on f32", "cast from f32 to f16" or "matmul_int8 on u8 by i8". */
typedef struct missing_kernel {
    char text[100];
} missing_kernel;

static missing_kernel describe(const op_request *request)
{
    missing_kernel out;
    bool cast = op_has(request->op, OP_CONVERTS);
    if (op_has(request->op, OP_MIXES)) {
        snprintf(out.text, sizeof out.text, "%s on %s by %s", op_table[request->op].name,
                 tn_dtype_name(request->dtype), tn_dtype_name(request->second_dtype));
        return out;
    }
    snprintf(out.text, sizeof out.text, "%s %s %s%s%s",
             request->custom ? request->custom->spec.name : op_table[request->op].name,
             cast ? "from" : "on", tn_dtype_name(request->dtype), cast ? " to " : "",
             cast ? tn_dtype_name(request->results[0].dtype) : "");
    return out;
}

tn_device *fallback_find_host(const op_request *request)
{
    tn_device *device = request->device;
    saved_error earlier = error_suspend();
    tn_device *host = NULL;
    if (runtime_fallback(device->runtime) == FALLBACK_ERROR) {
        error_set(TN_ERR_UNSUPPORTED_OP,
                  "device %s has no kernel for %s, and the config says fallback = error; set "
                  "fallback = warn to run it on the host backend",
                  device->name, describe(request).text);
    } else if (!(host = runtime_host_device(device->runtime))) {
        error_set(
            TN_ERR_UNSUPPORTED_OP,
            "device %s has no kernel for %s, and there is no host backend to fall back on: %s",
            device->name, describe(request).text, tn_last_error());
    } else if (host->backend == device->backend) {
        host = NULL;
        error_set(TN_ERR_UNSUPPORTED_OP,
                  "device %s has no kernel for %s, and is the host backend itself; name a backend "
                  "that has one in the key `host`",
                  device->name, describe(request).text);
    }
    error_resume(earlier, host != NULL);
    return host;
}

void fallback_warn(const op_request *request, const tn_device *host, const custom_op *custom)
{
    int32_t slot = custom ? TN_OP_COUNT + custom->index : (int32_t)request->op;
    tn_device *device = request->device;
    tn_dtype_set bit = TN_DTYPE_BIT(request->dtype);
    if (runtime_fallback(device->runtime) == FALLBACK_WARN &&
        !(atomic_fetch_or(&device->hardware->routes.warned[slot], bit) & bit)) {
        log_write(runtime_log_level(device->runtime), TN_LOG_WARN,
                  "device %s has no kernel for %s, so it falls back to %s by copy; set fallback = "
                  "allow to accept that quietly",
                  device->name, describe(request).text, host->name);
    }
}

void fallback_count(tn_device *device, tn_op op)
{
    atomic_fetch_add_explicit(&device->hardware->routes.fallback[op], 1, memory_order_relaxed);
}

/* A broadcast is not expanded on the way. */
static tn_tensor *input_on(tn_device *to, const tn_tensor *input)
{
    if (input->quantized) {
        return tensor_copy_to(to, input);
    }
    tn_operand distinct = input->view;
    layout_drop_repeats(&distinct);
    tn_tensor *copy = tensor_transfer(to, input->device, &distinct);
    if (copy) {
        layout_broadcast(&copy->view, input->view.rank, input->view.dims);
        tensor_view_changed(copy);
    }
    return copy;
}

tn_status fallback_find_custom(const op_request *request, tn_dtype dtype, const tn_device *host,
                               const custom_op **found)
{
    const custom_op *own = request->custom;
    *found = custom_op_find(host->backend, own->spec.name);
    if (!*found) {
        return fail(TN_ERR_UNSUPPORTED_OP, "neither %s nor the host backend %s can run it on %s",
                    request->device->name, host->backend->name, tn_dtype_name(dtype));
    }
    if ((*found)->spec.input_count != own->spec.input_count ||
        (*found)->spec.output_count != own->spec.output_count) {
        return fail(TN_ERR_UNSUPPORTED_OP,
                    "the host backend's op of that name has other counts of inputs or outputs");
    }
    return TN_OK;
}

tn_status request_on_host(const op_request *request, tn_device *host, const tn_tensor **inputs,
                          op_request *there)
{
    const custom_op *custom = NULL;
    if (request->custom) {
        TRY(fallback_find_custom(request, input_view(request, 0)->dtype, host, &custom));
    }
    for (int32_t i = 0; i < request->input_count; i++) {
        inputs[i] = optional_view(request, i) ? input_on(host, request->inputs[i]) : &no_tensor;
        if (!inputs[i]) {
            return failed();
        }
    }
    request_init_like(there, request, inputs);
    there->custom = custom;
    there->device = host;
    return TN_OK;
}

tn_status op_fall_back(op_request *request)
{
    const tn_tensor *inputs[TN_MAX_CUSTOM_INPUTS];
    op_request there;
    tn_device *host = fallback_find_host(request);
    TRY(host ? request_on_host(request, host, inputs, &there) : failed());
    for (op_request *whole = request; whole; whole = whole->parent) {
        whole->fallbacks++;
    }
    fallback_count(request->device, request->op);
    fallback_warn(request, host, there.custom);
    TRY(op_apply(&there));
    for (int32_t i = 0; i < request_output_count(request); i++) {
        request->outputs[i] = tensor_copy_to(request->device, there.outputs[i]);
        if (!request->outputs[i]) {
            return failed();
        }
    }
    return TN_OK;
}
