/* The verify layer: repeats each op on the host backend, and reports the first that disagrees. The
 * program gets its device's own results, whatever happens here. */
#include "base/log.h"
#include "layers.h"
#include "ops/run/dispatch.h"
#include "ops/run/fallback.h"
#include "runtime/loader/choice.h"
#include "runtime/runtime.h"
#include "verify/compare.h"
#include "verify/evidence.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct verifier {
    layer_state base;
    atomic_bool has_reported, has_warned;
} verifier;

static void destroy(layer_state *state)
{
    free(state);
}

static layer_state *create(tn_runtime *runtime)
{
    (void)runtime;
    verifier *self = malloc(sizeof *self);
    if (!self) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left to verify");
    }
    *self = (verifier){.base = {destroy}};
    return &self->base;
}

static void warn_once(verifier *self, const op_request *request, const char *reason)
{
    if (!atomic_exchange(&self->has_warned, true)) {
        log_write(runtime_log_level(request->device->runtime), TN_LOG_WARN,
                  "verify: %s on %s is not checked: %s", request_label(request).text,
                  request->device->name, reason);
    }
}

static void report(verifier *self, const op_request *request, const op_request *reference,
                   const char *what)
{
    if (atomic_exchange(&self->has_reported, true)) {
        return;
    }
    const char *folder = runtime_path_setting(request->device->runtime, "verify_folder");
    char *arguments = evidence_save(reference, folder ? folder : ".");
    log_write(TN_LOG_ERROR, TN_LOG_ERROR, "verify: %s(%s) on %s disagrees with %s: %s; %s%s%s%s",
              request_label(request).text, request_inputs_text(request).text, request->device->name,
              reference->device->name, what,
              arguments ? "repeat it with: tenon --device " : "its inputs were not saved",
              arguments ? request->device->name : "", arguments ? " op " : ": ",
              arguments ? arguments : tn_last_error());
    free(arguments);
}

static tn_status check(verifier *self, const op_request *request, op_request *reference)
{
    difference found = {0};
    tn_status status = op_apply(reference);
    if (status == TN_ERR_INDEX) {
        found.found = true;
        snprintf(found.text, sizeof found.text, "it gave a result, but %s", tn_last_error());
    } else if (status != TN_OK) {
        return status;
    }
    bool has_attributes = op_table[reference->op].attributes[0];
    bool has_axes = op_table[reference->op].family == TN_FAMILY_REDUCE;
    tn_attrs attrs = has_attributes ? reference->args->attrs : no_attrs;
    attrs.size = sizeof attrs;
    const tn_comparison call = {.size = sizeof call,
                                .op = reference->op,
                                .inputs = reference->inputs,
                                .input_count = reference->input_count,
                                .attrs = &attrs,
                                .axes = has_axes ? &reference->args->axes : NULL};
    for (int32_t i = 0; i < request_output_count(request) && !found.found; i++) {
        TRY(compare_output(&call, reference->outputs[i], request->outputs[i], &found));
    }
    if (found.found) {
        report(self, request, reference, found.text);
    }
    return TN_OK;
}

/* The same call on the host. Its inputs are copied first, since assign changes one. */
static tn_status prepare(const op_request *request, const tn_tensor **inputs, op_request *reference)
{
    tn_device *host = runtime_host_device(request->device->runtime);
    if (!host) {
        return failed();
    }
    if (host->backend == request->device->backend) {
        return fail(TN_ERR_UNSUPPORTED_OP, "that is the host backend itself");
    }
    return inputs ? request_on_host(request, host, inputs, reference)
                  : fail(TN_ERR_OUT_OF_MEMORY, "no host memory is left");
}

static bool is_part_of_a_fallback(const op_request *request)
{
    const op_request *whole = request->parent;
    while (whole && whole->device->plain == request->device) {
        whole = whole->parent;
    }
    return whole != NULL;
}

/* A view computes nothing, and what only carries on its parent's work is checked with the parent.
 */
static bool has_nothing_to_check(const op_request *request)
{
    return request->is_probe || request_carries_on(request, request->parent) ||
           is_part_of_a_fallback(request) || op_has(request->op, OP_UNDEFINED) ||
           op_table[request->op].family == TN_FAMILY_VIEW || request_has_phantom(request);
}

tn_status verify_apply(op_request *request)
{
    verifier *self =
        (verifier *)runtime_layer_state(request->device->runtime, LAYER_VERIFY, create);
    if (!self) {
        return failed();
    }
    if (self->has_reported || has_nothing_to_check(request)) {
        return op_continue(request);
    }
    op_request reference;
    const tn_tensor **inputs = calloc((size_t)request->input_count + 1, sizeof(tn_tensor *));
    saved_error earlier = error_suspend();
    bool ready = prepare(request, inputs, &reference) == TN_OK;
    if (!ready) {
        warn_once(self, request, tn_last_error());
    }
    error_resume(earlier, true);

    tn_status status = op_continue(request);
    if (status == TN_OK && ready) {
        earlier = error_suspend();
        request->is_probe = true;
        if (check(self, request, &reference) != TN_OK) {
            warn_once(self, request, tn_last_error());
        }
        request->is_probe = false;
        error_resume(earlier, true);
    }
    free((void *)inputs);
    return status;
}
