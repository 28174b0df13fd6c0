#include "ops/run/fallback.h"
#include "base/layout.h"
#include "base/log.h"
#include "ops/run/dispatch.h"
#include "ops/run/outputs.h"
#include "runtime/loader/choice.h"
#include "runtime/runtime.h"
#include "tensor/copy/lend.h"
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
    if (op_has(request->op, OP_MIXES) || request_has_half_weights(request)) {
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
            tn_last_status() == TN_ERR_OUT_OF_MEMORY ? TN_ERR_OUT_OF_MEMORY : TN_ERR_UNSUPPORTED_OP,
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
                  "device %s has no kernel for %s, so it falls back to %s%s; set fallback = "
                  "allow to accept that quietly",
                  device->name, describe(request).text, host->name,
                  devices_share_memory(device, host) ? "" : " by copy");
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
    *found = custom_op_formula(own) ? own : custom_op_find(host->backend, own->spec.name);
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

static tn_status move_request(const op_request *request, tn_device *host,
                              tn_tensor *(*move)(tn_device *to, const tn_tensor *input),
                              const tn_tensor **inputs, op_request *there)
{
    const custom_op *custom = NULL;
    if (request->custom) {
        TRY(fallback_find_custom(request, input_view(request, 0)->dtype, host, &custom));
    }
    for (int32_t i = 0; i < request->input_count; i++) {
        inputs[i] = optional_view(request, i) ? move(host, request->inputs[i]) : &no_tensor;
        if (!inputs[i]) {
            return failed();
        }
    }
    request_init_like(there, request, inputs);
    there->custom = custom;
    there->device = host;
    return TN_OK;
}

tn_status request_on_host(const op_request *request, tn_device *host, const tn_tensor **inputs,
                          op_request *there)
{
    return move_request(request, host, input_on, inputs, there);
}

static tn_status run_and_copy_back(op_request *request, op_request *there)
{
    TRY(op_apply(there));
    for (int32_t i = 0; i < request_output_count(request); i++) {
        request->outputs[i] = tensor_copy_to(request->device, there->outputs[i]);
        if (!request->outputs[i]) {
            return failed();
        }
    }
    return TN_OK;
}

/* The host writes straight to outputs of the device's own. */
static tn_status run_in_place(op_request *request, op_request *there)
{
    tn_tensor *destinations[TN_MAX_OUTPUTS];
    TRY(outputs_make(request));
    for (int32_t i = 0; i < request_output_count(request); i++) {
        destinations[i] = tensor_lend(there->device, request->outputs[i]);
        TRY(destinations[i] ? TN_OK : failed());
    }
    TRY(tn_device_sync(request->device)); /* queued work may still use those buffers */
    there->destinations = destinations;
    tn_status status = op_apply(there);
    there->destinations = NULL;
    return status == TN_OK ? tn_device_sync(there->device) : status;
}

static tn_status run_on_shared_memory(op_request *request, op_request *there)
{
    if (op_has(request->op, OP_VALUE_SHAPE) || request->results[0].dtype == TN_QFLOAT) {
        TRY(tn_device_sync(request->device));
        return run_and_copy_back(request, there);
    }
    return run_in_place(request, there);
}

tn_status op_fall_back(op_request *request)
{
    const tn_tensor *inputs[TN_MAX_CUSTOM_INPUTS];
    op_request there;
    tn_device *host = fallback_find_host(request);
    TRY(host ? TN_OK : failed());
    bool shares = devices_share_memory(request->device, host);
    TRY(move_request(request, host, shares ? tensor_lend : input_on, inputs, &there));
    for (op_request *whole = request; whole; whole = whole->parent) {
        whole->fallbacks++;
    }
    fallback_count(request->device, request->op);
    fallback_warn(request, host, there.custom);
    return shares ? run_on_shared_memory(request, &there) : run_and_copy_back(request, &there);
}
