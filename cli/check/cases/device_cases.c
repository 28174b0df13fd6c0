#include "check/cases/device_cases.h"

#include "check/harness/attempt.h"
#include "check/harness/leaks.h"
#include "check/harness/trail.h"
#include "routes.h"

#include <stdio.h>
#include <string.h>

static tn_dtype float_dtype(tn_device *device)
{
    return device_stores(device, TN_F32)   ? TN_F32
           : device_stores(device, TN_F16) ? TN_F16
                                           : TN_BF16;
}

/* The ops that most often keep state. */
static const sample stateful[] = {
    {.name = "add", .shapes = "16x64"},
    {.name = "sum", .shapes = "16x64"},
    {.name = "softmax", .shapes = "16x64"},
    {.name = "matmul", .shapes = "16x64 64x32"},
    {.name = "linear", .shapes = "16x64 32x64 32"},
    {.name = "conv2d", .shapes = "1x16x8x8 16x16x3x3"},
};

enum { STATEFUL_COUNT = sizeof stateful / sizeof *stateful };

/* Fills the spec, and says whether the device has a kernel for it. */
static bool is_native(call_spec *spec, tn_device *device, const sample *row)
{
    *spec = (call_spec){.dtype = float_dtype(device), .sample = row};
    snprintf(spec->name, sizeof spec->name, "%s", row->name);
    tn_op_info op = {.size = sizeof op};
    return tn_op_describe(spec->name, &op) == TN_OK &&
           tn_device_route(device, op.op, spec->dtype) == TN_ROUTE_NATIVE;
}

tn_status run_side_by_side(const device_pair *first, const device_pair *second, rng *random)
{
    tn_status status = TN_OK;
    for (int i = 0; i < STATEFUL_COUNT && status == TN_OK; i++) {
        call_spec spec;
        if (!is_native(&spec, first->device, &stateful[i])) {
            continue;
        }
        attempt earlier = {0}, later = {0};
        status = attempt_prepare(&earlier, first, &spec, random);
        status = status == TN_OK ? attempt_prepare(&later, second, &spec, random) : status;
        status = status == TN_OK ? attempt_invoke(&earlier) : status;
        status = status == TN_OK ? attempt_invoke(&later) : status;
        status = status == TN_OK ? attempt_judge(&later) : status;
        status = status == TN_OK ? attempt_judge(&earlier) : status;
        attempt_free(&earlier);
        attempt_free(&later);
        status = status == TN_DECLINED ? TN_OK : status;
    }
    return status;
}

/* Makes the same calls on each of two devices in turn. */
static tn_status alternate(const device_pair *first, const device_pair *second, rng *random)
{
    tn_status status = TN_OK;
    for (int i = 0; i < 3 * STATEFUL_COUNT && status == TN_OK; i++) {
        const device_pair *pair = i % 3 == 1 ? second : first;
        call_spec spec;
        if (is_native(&spec, pair->device, &stateful[i / 3])) {
            status = attempt_whole(pair, &spec, random);
            status = status == TN_DECLINED ? TN_OK : status;
        }
        if (status != TN_OK) {
            status = tn_set_error(status, "on %s%s: %s", tn_device_name(pair->device),
                                  pair->runtime != first->runtime ? " of a second runtime" : "",
                                  tn_last_error());
        }
    }
    return status;
}

/* Another device that does not open, or is of another model, is no fault of this one. */
static tn_status second_device(const device_pair *pair, const check_case *c, rng *random)
{
    (void)c;
    tn_backend *backend = tn_device_backend(pair->device);
    tn_device_info own = {.size = sizeof own}, theirs = {.size = sizeof theirs};
    tn_status status = tn_device_describe(pair->device, &own);
    device_pair other = *pair;
    other.device = tn_backend_device(backend, (own.index + 1) % tn_backend_device_count(backend));
    bool is_alike = other.device && tn_device_describe(other.device, &theirs) == TN_OK &&
                    strcmp(own.model, theirs.model) == 0;
    return status == TN_OK ? alternate(pair, is_alike ? &other : pair, random) : status;
}

static tn_status open_and_close(void *context)
{
    device_pair again;
    tn_status status = device_pair_reopen(&again, context);
    if (status == TN_OK) {
        tn_release(tn_empty(
            TN_SHAPE(64), TN_OPTIONS(.device = again.device, .dtype = float_dtype(again.device))));
    }
    tn_runtime_release(again.runtime);
    return status;
}

/* One library may serve several runtimes at once, and closing one must leave the others working. A
 * device that only one of them can open is within its rights. */
static tn_status second_runtime(const device_pair *pair, const check_case *c, rng *random)
{
    (void)c;
    device_pair again;
    tn_status status = device_pair_reopen(&again, pair);
    status = status == TN_OK ? alternate(pair, &again, random) : TN_DECLINED;
    tn_runtime_release(again.runtime);
    if (status == TN_OK) {
        status = expect_no_leak(NULL, open_and_close, (void *)pair, 1, "runtimes");
    }
    if (status == TN_OK && (status = alternate(pair, pair, random)) != TN_OK) {
        return tn_set_error(status, "after a second runtime had closed: %s", tn_last_error());
    }
    return status;
}

/* More calls than 16 bits can count. Each adds to the last result, so none can go missing. */
static tn_status soak(const device_pair *pair, const check_case *c, rng *random)
{
    (void)c, (void)random;
    enum { ROUNDS = 520, CALLS = 128 };
    tn_dtype dtype = float_dtype(pair->device);
    if (tn_device_route(pair->device, TN_OP_ADD, dtype) != TN_ROUTE_NATIVE) {
        return TN_OK;
    }
    const tn_tensor *one = tn_ones(TN_SHAPE(1), TN_OPTIONS(.device = pair->device, .dtype = dtype));
    for (int round = 0; round < ROUNDS; round++) {
        tn_tensor *total = tn_clone(one);
        for (int i = 0; i < CALLS && total; i++) {
            tn_tensor *next = tn_add(total, one);
            tn_release(total);
            total = next;
        }
        tn_scalar got = {0};
        tn_status status = total ? tn_to_scalar(total, &got) : tn_last_status();
        tn_release(total);
        if (status != TN_OK) {
            return status == TN_ERR_UNSUPPORTED_OP ? TN_DECLINED : status;
        }
        if (got.real != CALLS + 1) {
            return tn_set_error(TN_ERR_PLUGIN,
                                "after %d calls of add, adding 1 to 1 for %d more gave %g",
                                round * CALLS, CALLS, got.real);
        }
        trail_keep_alive();
    }
    return TN_OK;
}

const named_case device_cases[] = {
    {"device/second-device", second_device, SAMPLE_LARGE},
    {"device/second-runtime", second_runtime, SAMPLE_LARGE},
    {"device/soak", soak, SAMPLE_LARGE},
    {NULL, NULL, 0},
};
