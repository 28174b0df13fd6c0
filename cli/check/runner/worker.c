#include "check/runner/worker.h"

#include "check/cases/custom_cases.h"
#include "check/cases/graph_cases.h"
#include "check/cases/op_cases.h"
#include "check/collectives/collective_cases.h"
#include "check/data/schemes.h"
#include "check/harness/listing.h"
#include "check/harness/trail.h"
#include "check/runner/float_modes.h"
#include "frame/child.h"
#include "frame/clock.h"
#include "frame/escape.h"
#include "routes.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct case_status {
    int32_t index;
    outcome outcome;
    tn_route route;
    bool device_lost;
    double seconds;
    char text[1024]; /* why the case did not pass */
} case_status;

static json_t *beginning(const case_status *n)
{
    return json_pack("{s:i, s:i}", "index", n->index, "route", (int)n->route);
}

static json_t *ending(const case_status *n)
{
    json_t *message = beginning(n);
    json_object_update_new(message, json_pack("{s:i, s:f, s:o}", "outcome", (int)n->outcome,
                                              "seconds", n->seconds, "text", json_text(n->text)));
    char *listing = listing_take();
    if (n->outcome == OUTCOME_FAILED) {
        trail calls = trail_read();
        json_object_set_new(message, "listing", json_text(listing));
        json_object_set_new(message, "call", json_text(calls.call));
        json_object_set_new(message, "before", json_text(calls.before));
    }
    free(listing);
    return message;
}

/* Among the dtypes that have the op's most direct route, this is f32 if it is one of them, else
 * i32, else the first. */
static tn_dtype main_dtype(tn_device *device, tn_op op)
{
    tn_dtype best = TN_DTYPE_NONE;
    int best_rank = 0;
    for (tn_dtype dtype = TN_DTYPE_NONE + 1; dtype < TN_DTYPE_COUNT; dtype++) {
        tn_route route =
            device_stores(device, dtype) ? tn_device_route(device, op, dtype) : TN_ROUTE_NONE;
        int rank =
            4 * (TN_ROUTE_FALLBACK + 1 - (int)route) + 2 * (dtype == TN_F32) + (dtype == TN_I32);
        if (route != TN_ROUTE_NONE && rank > best_rank) {
            best = dtype;
            best_rank = rank;
        }
    }
    return best;
}

/* How the device says that it runs a case's op, or NONE if the case is not to be run. */
static tn_route claimed_route(const device_pair *pair, const check_case *c)
{
    const call_spec *spec = &c->spec;
    scheme_format parts = call_spec_format(spec);
    const tn_dtype needed[] = {spec->dtype, spec->to_dtype, parts.values, parts.scales};
    for (size_t i = 0; i < sizeof needed / sizeof needed[0]; i++) {
        if (needed[i] && !device_stores(pair->device, needed[i])) {
            return TN_ROUTE_NONE;
        }
    }
    bool on_quantized = spec->scheme && c->op != TN_OP_QUANTIZE;
    if (c->flags & SAMPLE_ONE_DTYPE &&
        spec->dtype != (on_quantized ? TN_F32 : main_dtype(pair->device, c->op))) {
        return TN_ROUTE_NONE;
    }
    tn_route route = tn_device_route(pair->device, c->op, on_quantized ? TN_QFLOAT : spec->dtype);
    if (route == TN_ROUTE_FALLBACK && (pair->forbids_fallback || (c->flags & SAMPLE_LARGE))) {
        return TN_ROUTE_NONE;
    }
    tn_device_info about = {.size = sizeof about};
    if ((c->flags & SAMPLE_NATIVE && route != TN_ROUTE_NATIVE) ||
        (c->flags & SAMPLE_HOST_MEMORY &&
         (tn_device_describe(pair->device, &about) != TN_OK || !about.host_memory))) {
        return TN_ROUTE_NONE;
    }
    return route;
}

static uint64_t guarded_kernel_calls(const tn_device *device)
{
    return tn_device_route_count(device, TN_OP_NONE, TN_ROUTE_NATIVE);
}

static bool copies_by_kernel(tn_device *device, tn_dtype dtype)
{
    uint64_t before = guarded_kernel_calls(device);
    tn_scope *scope = tn_scope_begin();
    if (tn_device_set_guards(device, true) == TN_OK) {
        tn_tensor *x = tn_empty(TN_SHAPE(2, 2), TN_OPTIONS(.device = device, .dtype = dtype));
        tn_contiguous(tn_transpose(x, 0, 1));
    }
    tn_scope_end(scope);
    return tn_device_set_guards(device, false) == TN_OK && guarded_kernel_calls(device) > before;
}

/* The core can move and make tensors with the memory functions alone, and an empty tensor needs
 * nothing. Kernels are counted only under guards, which not every case has. */
static bool used_no_kernel(const device_pair *pair, const check_case *c, tn_route route,
                           uint64_t guarded_before)
{
    if (route == TN_ROUTE_FALLBACK || guarded_kernel_calls(pair->device) > guarded_before) {
        return false;
    }
    tn_op_info op = {.size = sizeof op};
    if (c->run == case_compare || tn_op_describe(c->spec.name, &op) != TN_OK) {
        return true;
    }
    bool only_copies = op.family == TN_FAMILY_COPY || op.family == TN_FAMILY_JOIN ||
                       op.family == TN_FAMILY_VIEW || op.family == TN_FAMILY_CREATE ||
                       (op.op == TN_OP_INDEX_ASSIGN && route == TN_ROUTE_COMPOSED);
    return only_copies && !copies_by_kernel(pair->device, c->spec.dtype);
}

static void run_case(const device_pair *pair, const check_case *c, uint64_t seed, case_status *n)
{
    route_counts before = routes_so_far(pair->device);
    uint64_t guarded_before = guarded_kernel_calls(pair->device);
    double began = seconds_now();
    rng random = rng_seeded(c->name, seed);

    tn_clear_error();
    trail_clear();
    tn_scope *scope = tn_scope_begin();
    tn_status status = scope ? c->run(pair, c, &random) : tn_last_status();
    status = float_modes_check(status);
    if (status != TN_OK) {
        bool plain = status == TN_ERR_PLUGIN || status == TN_DECLINED;
        snprintf(n->text, sizeof n->text, "%s%s%s", plain ? "" : tn_status_name(status),
                 plain ? "" : ": ", tn_last_error());
    }
    tn_scope_end(scope);

    /* A failure of queued work must show now, or the next case would be blamed for it. */
    tn_status synced = tn_device_sync(pair->device);
    if (status == TN_OK && synced != TN_OK) {
        status = synced;
        snprintf(n->text, sizeof n->text, "the sync after it failed: %s", tn_last_error());
    }

    n->outcome = status == TN_OK         ? OUTCOME_PASSED
                 : status == TN_DECLINED ? OUTCOME_SKIPPED
                                         : OUTCOME_FAILED;
    n->device_lost = synced == TN_ERR_DEVICE_LOST;
    n->seconds = seconds_now() - began;
    tn_route taken = route_since(pair->device, before);
    n->route = c->op && taken > n->route ? taken : n->route;
    if (c->op && status == TN_OK && used_no_kernel(pair, c, n->route, guarded_before)) {
        n->route = TN_ROUTE_NONE;
    }
}

static bool row_applies(const device_pair *pair, const check_case *c)
{
    return c->run == case_custom       ? custom_case_applies(pair, c)
           : c->run == case_collective ? collective_case_applies(pair, c)
                                       : graph_case_applies(pair, c);
}

static void run_cases(const device_pair *pair, const worker_job *work)
{
    for (int32_t i = work->first; i <= work->last; i++) {
        const check_case *c = &work->list->cases[i];
        tn_route route = c->op ? claimed_route(pair, c) : TN_ROUTE_NONE;
        if (c->op ? route == TN_ROUTE_NONE : c->row && !row_applies(pair, c)) {
            continue;
        }
        case_status n = {.index = i, .route = route, .outcome = OUTCOME_NOT_RUN};
        if (!work->abandoned[c->op] && !(c->row && work->graphs_abandoned)) {
            child_send(beginning(&n));
            run_case(pair, c, work->seed, &n);
        }
        child_send(ending(&n));
        if (n.device_lost) {
            return;
        }
    }
    trail_clear();
    child_send(beginning(&(case_status){.index = work->list->count - 1}));
}

void worker_run(const worker_job *work)
{
    device_pair pair;
    tn_device_info info = {.size = sizeof info};
    if (float_modes_check(device_pair_open(&pair, work->given, work->library)) == TN_OK &&
        tn_device_describe(pair.device, &info) == TN_OK) {
        json_t *opened = ending(&(case_status){.outcome = OUTCOME_PASSED});
        json_object_set_new(opened, "device", json_text(tn_device_name(pair.device)));
        json_object_set_new(opened, "model", json_text(info.model));
        json_object_set_new(opened, "isolated", json_boolean(info.helper_process != 0));
        json_object_set_new(opened, "reference", json_text(tn_device_name(pair.reference)));
        json_object_set_new(opened, "precision",
                            json_string(tn_precision_name(tn_device_precision(pair.device))));
        tn_precision wanted = tn_device_precision_wanted(pair.device);
        if (wanted > tn_device_precision(pair.device)) {
            json_object_set_new(opened, "unchecked", json_string(tn_precision_name(wanted)));
        }
        child_send(opened);
        run_cases(&pair, work);
    } else {
        case_status n = {.outcome = OUTCOME_FAILED};
        snprintf(n.text, sizeof n.text, "%s", tn_last_error());
        child_send(ending(&n));
    }
    device_pair_close(&pair);
}
