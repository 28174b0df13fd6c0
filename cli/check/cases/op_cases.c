#include "check/cases/op_cases.h"

#include "check/calls/device_call.h"
#include "check/cases/compare.h"
#include "check/cases/leaks.h"
#include "check/cases/threads.h"
#include "check/data/elements.h"
#include "routes.h"

#include <stdlib.h>
#include <string.h>

enum { QUEUE_LENGTH = 6, CALLS_A_ROUND = 8 };

/* Turns the failure into TN_DECLINED if the device never offered to run this call. */
static tn_status decline_if_unsupported(const device_pair *pair, const test_call *call,
                                        tn_status status)
{
    bool lacks_dtype = false;
    if (status == TN_ERR_UNSUPPORTED_DTYPE) {
        /* Beside its own dtype, an op may need these for indices, flags and wide sums. */
        const tn_dtype others[] = {TN_BOOL, TN_I32, TN_I64, TN_U64, TN_F32};
        for (size_t i = 0; i < sizeof others / sizeof others[0]; i++) {
            lacks_dtype |= !device_stores(pair->device, others[i]);
        }
        lacks_dtype |=
            call->op.op == TN_OP_ARANGE &&
            !(tn_device_dtype_usage(pair->device, call->spec->dtype) & TN_USAGE_ARITHMETIC);
    }
    if (lacks_dtype || (status == TN_ERR_UNSUPPORTED_OP && pair->forbids_fallback)) {
        return tn_set_error(TN_DECLINED, "%s", tn_last_error());
    }
    return status;
}

static tn_status start(const device_pair *pair, const check_case *c, rng *random, test_call *call,
                       device_call *on)
{
    tn_status status = test_call_prepare(call, &c->spec, random);
    if (status == TN_OK) {
        status = device_call_upload(call, pair->device, false, on);
    }
    return decline_if_unsupported(pair, call,
                                  status == TN_OK ? device_call_invoke(call, on) : status);
}

/* A plugin may report the bad index from the call itself or from the next sync, but only once. */
static tn_status expect_index_error(const device_pair *pair, tn_status status)
{
    if (status == TN_OK) {
        status = tn_device_sync(pair->device);
    }
    if (status == TN_OK) {
        return tn_set_error(TN_ERR_PLUGIN,
                            "expected TN_ERR_INDEX for an index out of range, got success");
    }
    if (status == TN_ERR_INDEX && tn_device_sync(pair->device) != TN_OK) {
        return tn_set_error(tn_last_status(), "an index error was reported twice: %s",
                            tn_last_error());
    }
    return status == TN_ERR_INDEX ? TN_OK : status;
}

static tn_status compare_once(const device_pair *pair, const check_case *c, rng *random)
{
    test_call call;
    device_call on;
    tn_status status = start(pair, c, random, &call, &on);
    if (edge_is_bad_index(c->spec.sample->edge)) {
        status = expect_index_error(pair, status);
    } else if (status == TN_OK) {
        status = compare_with_reference(&call, &on, pair->reference);
    }
    test_call_free(&call);
    return status;
}

tn_status case_compare(const device_pair *pair, const check_case *c, rng *random)
{
    tn_status status = tn_device_set_guards(pair->device, true);
    if (status == TN_OK) {
        status = compare_once(pair, c, random);
    }
    tn_status restored = tn_device_set_guards(pair->device, false);
    return status == TN_OK ? restored : status;
}

/* Where buffers are host memory, a program may read one itself after a sync. */
static tn_status check_sync_waits(tn_device *device, const tn_tensor *output)
{
    tn_device_info about = {.size = sizeof about};
    tn_status status = tn_device_describe(device, &about);
    if (status != TN_OK || !about.host_memory || !tn_tensor_is_contiguous(output) ||
        tn_tensor_dtype(output) == TN_QFLOAT) {
        return status;
    }
    tn_dtype dtype = tn_tensor_dtype(output);
    tn_bridge_kind kind = tn_into_bridge(tn_clone(output)).kind;
    tn_primitive *primitive = tn_into_primitive(tn_clone(output), tn_device_backend(device), kind);
    tn_primitive_info info = {.size = sizeof info};
    size_t bytes = tn_tensor_bytes(output);
    uint8_t *seen = elements_allocate(TN_U8, 2 * (int64_t)bytes);
    if (seen && tn_primitive_describe(primitive, &info) == TN_OK &&
        tn_device_sync(device) == TN_OK) {
        if (bytes > 0) {
            memcpy(seen, (const char *)info.buffer + tn_dtype_bytes(dtype, info.offset), bytes);
        }
        status = tn_to_bytes(output, seen + bytes, bytes);
        if (status == TN_OK && memcmp(seen, seen + bytes, bytes) != 0) {
            status = tn_set_error(TN_ERR_PLUGIN, "missing sync: the output was still being written "
                                                 "after sync had returned");
        }
    } else {
        status = tn_last_status();
    }
    free(seen);
    return status;
}

tn_status case_queued(const device_pair *pair, const check_case *c, rng *random)
{
    test_call calls[QUEUE_LENGTH] = {0};
    device_call queue[QUEUE_LENGTH];
    tn_status status = TN_OK;
    for (int i = 0; i < QUEUE_LENGTH && status == TN_OK; i++) {
        status = start(pair, c, random, &calls[i], &queue[i]);
        if (status == TN_OK) {
            /* The cache gives these buffers to the next upload. Once, a trim frees them instead. */
            device_call_release_inputs(&queue[i]);
            status = i == QUEUE_LENGTH / 2 ? tn_device_trim(pair->device) : TN_OK;
        }
    }
    if (status == TN_OK) {
        status = check_sync_waits(pair->device, queue[QUEUE_LENGTH - 1].outputs[0]);
    }
    for (int i = QUEUE_LENGTH - 1; i >= 0; i--) {
        if (status == TN_OK &&
            compare_with_reference(&calls[i], &queue[i], pair->reference) != TN_OK) {
            status = tn_set_error(tn_last_status(),
                                  "call %d of %d that were queued without a sync: %s. Does every "
                                  "upload, download and sync wait for the work before it?",
                                  i + 1, QUEUE_LENGTH, tn_last_error());
        }
        test_call_free(&calls[i]);
    }
    return status;
}

tn_status case_threads(const device_pair *pair, const check_case *c, rng *random)
{
    return run_on_threads(compare_once, pair, c, random);
}

typedef struct repeated_call {
    test_call call;
    device_call on;
} repeated_call;

static tn_status call_again(void *context)
{
    repeated_call *self = context;
    device_call_release_outputs(&self->on);
    return device_call_invoke(&self->call, &self->on);
}

tn_status case_leaks(const device_pair *pair, const check_case *c, rng *random)
{
    repeated_call repeated;
    tn_status status = start(pair, c, random, &repeated.call, &repeated.on);
    if (status == TN_OK) {
        status = expect_no_leak(pair->device, call_again, &repeated, CALLS_A_ROUND, "calls");
    }
    test_call_free(&repeated.call);
    return status;
}
