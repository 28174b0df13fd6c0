/* The verify layer: repeats each op and each compiled group on the host backend, and reports the
 * first that disagrees. The program gets its device's own results, whatever happens here. */
#include "base/log.h"
#include "layers.h"
#include "ops/compose/custom.h"
#include "ops/effect.h"
#include "ops/run/dispatch.h"
#include "ops/run/fallback.h"
#include "ops/run/frame.h"
#include "runtime/loader/choice.h"
#include "runtime/runtime.h"
#include "tensor/scope.h"
#include "verify/compare.h"
#include "verify/composition.h"
#include "verify/evidence.h"

#include <stdio.h>
#include <stdlib.h>
#include <tenon/invoke.h>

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

static verifier *verifier_of(const tn_device *device)
{
    return (verifier *)runtime_layer_state(device->runtime, LAYER_VERIFY, create);
}

static const char *evidence_parent(const tn_device *device)
{
    const char *folder = runtime_path_setting(device->runtime, "verify_folder");
    return folder ? folder : ".";
}

/* The reason is the last error. */
static void warn_once(verifier *self, op_label what, const tn_device *device)
{
    if (!atomic_exchange(&self->has_warned, true)) {
        log_write(runtime_log_level(device->runtime), TN_LOG_WARN,
                  "verify: %s on %s is not checked: %s", what.text, device->name, tn_last_error());
    }
}

static void report(verifier *self, const op_request *request, const op_request *reference,
                   const char *what)
{
    if (atomic_exchange(&self->has_reported, true)) {
        return;
    }
    char *arguments = evidence_save(reference, evidence_parent(request->device));
    log_write(TN_LOG_ERROR, TN_LOG_ERROR, "verify: %s(%s) on %s disagrees with %s: %s; %s%s%s%s",
              request_label(request).text, request_inputs_text(request).text, request->device->name,
              reference->device->name, what,
              arguments ? "repeat it with: tenon --device " : "its inputs were not saved",
              arguments ? request->device->name : "", arguments ? " op " : ": ",
              arguments ? arguments : tn_last_error());
    free(arguments);
}

static tn_status check_by_composition(verifier *self, const op_request *request,
                                      const op_request *reference)
{
    int32_t output = -1;
    tn_difference wrong = {.size = sizeof wrong};
    TRY(composition_compare(request, reference, &output, &wrong));
    if (output >= 0) {
        const tn_operand *got = &request->outputs[output]->view;
        difference found;
        difference_of_elements(&found, &wrong,
                               (tn_host_view){.dtype = got->dtype, .length = got->count});
        report(self, request, reference, found.text);
    }
    return TN_OK;
}

static bool has_composition(const op_request *request)
{
    return request->custom && custom_op_formula(request->custom);
}

/* The level of the op's usual way, or of a looser kernel that has run since `clock`,
 * as one does when a kernel declines. */
static tn_precision level_used(const op_request *request, uint64_t clock)
{
    return precision_looser(tn_device_route_precision(request->device, request->op, request->dtype),
                            tn_device_precision_since(request->device, &clock));
}

static tn_status check(verifier *self, const op_request *request, tn_precision level,
                       op_request *reference)
{
    if (has_composition(request)) {
        return check_by_composition(self, request, reference);
    }
    difference found = {0};
    tn_status status = op_apply(reference);
    if (status == TN_ERR_INDEX) {
        difference_of_index_error(&found);
    } else if (status != TN_OK) {
        return status;
    }
    tn_attrs attrs;
    tn_comparison call = comparison_of(reference, &attrs);
    call.precision = level;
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
    if (host->backend == request->device->backend && !has_composition(request)) {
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
 * A custom op that runs as its composition is checked part by part. An effect must not be
 * repeated. */
static bool has_nothing_to_check(const op_request *request)
{
    return request->is_probe || request_carries_on(request, request->parent) ||
           is_part_of_a_fallback(request) || op_has(request->op, OP_UNDEFINED) ||
           op_table[request->op].family == TN_FAMILY_VIEW || request_has_phantom(request) ||
           custom_must_compose(request) || op_has_effect(request->custom);
}

tn_status verify_apply(op_request *request)
{
    verifier *self = verifier_of(request->device);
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
        warn_once(self, request_label(request), request->device);
    }
    error_resume(earlier, true);

    uint64_t clock = 0;
    tn_device_precision_since(request->device, &clock);
    tn_status status = op_continue(request);
    if (status == TN_OK && ready) {
        earlier = error_suspend();
        request->is_probe = true;
        if (check(self, request, level_used(request, clock), &reference) != TN_OK) {
            warn_once(self, request_label(request), request->device);
        }
        request->is_probe = false;
        error_resume(earlier, true);
    }
    free((void *)inputs);
    return status;
}

static void report_group(verifier *self, const group_check *check)
{
    if (atomic_exchange(&self->has_reported, true)) {
        return;
    }
    const tn_device *device = check->call->space->program->graph->device;
    char value[32] = "";
    if (check->wrong >= 0) {
        snprintf(value, sizeof value, "in v%d, ", check->call->step->views[check->wrong].value);
    }
    char *folder = evidence_save_group(check, evidence_parent(device));
    log_write(TN_LOG_ERROR, TN_LOG_ERROR,
              "verify: the group %s, step %d of a program on %s, disagrees with its ops on %s: "
              "%s%s; its values and the program's text %s %s",
              group_label(check->call).text, step_number(check->call), device->name,
              check->host->name, value, check->found.text,
              folder ? "are in" : "were not saved:", folder ? folder : tn_last_error());
    free(folder);
}

/* A failure of the check is not the program's. */
static bool try_stage(verifier *self, group_check *check, tn_status (*stage)(void *check))
{
    tn_device *device = check->call->space->program->graph->device;
    saved_error earlier = error_suspend();
    check->host = runtime_host_device(device->runtime);
    bool done = check->host && op_probe(device, stage, check) == TN_OK;
    if (!done) {
        warn_once(self, group_label(check->call), device);
    } else if (check->found.found) {
        report_group(self, check);
    }
    error_resume(earlier, true);
    return done;
}

/* It syncs before it reads anything, so that a failure of queued work reaches the program. */
static tn_status run_and_check_group(verifier *self, program_call *call, tn_tensor **copies)
{
    tn_device *device = call->space->program->graph->device;
    group_check check = {
        .call = call, .before = copies, .after = copies + step_view_count(call->step), .wrong = -1};
    TRY(tn_device_sync(device));
    bool ready = try_stage(self, &check, group_check_begin);
    TRY(program_continue(call));
    TRY(tn_device_sync(device));
    if (ready) {
        try_stage(self, &check, group_check_end);
    }
    return TN_OK;
}

tn_status verify_apply_to_program(program_call *call)
{
    verifier *self = verifier_of(call->space->program->graph->device);
    if (!self) {
        return failed();
    }
    if (self->has_reported || !call->step || call->step->kind != STEP_GROUP) {
        return program_continue(call);
    }
    size_t count = 2 * (size_t)step_view_count(call->step);
    tn_tensor **copies = (tn_tensor **)array_new(count, sizeof(tn_tensor *));
    scope temporaries;
    scope_enter(&temporaries);
    tn_status status = copies ? run_and_check_group(self, call, copies) : failed();
    scope_leave(&temporaries, NULL);
    free((void *)copies);
    return status;
}
