#include "check/cases/op_cases.h"

#include "check/data/elements.h"
#include "check/harness/attempt.h"
#include "check/harness/threads.h"

#include <stdlib.h>
#include <string.h>

enum { QUEUE_LENGTH = 6 };

static tn_status compare_once(const device_pair *pair, const check_case *c, rng *random)
{
    return attempt_whole(pair, &c->spec, random);
}

tn_status case_compare(const device_pair *pair, const check_case *c, rng *random)
{
    return attempt_guarded(pair, &c->spec, random);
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
    attempt queue[QUEUE_LENGTH] = {0};
    tn_status status = TN_OK;
    for (int i = 0; i < QUEUE_LENGTH && status == TN_OK; i++) {
        status = attempt_start(&queue[i], pair, &c->spec, random);
        if (status == TN_OK) {
            /* The cache gives these buffers to the next upload. Once, a trim frees them instead. */
            device_call_release_inputs(&queue[i].on);
            status = i == QUEUE_LENGTH / 2 ? tn_device_trim(pair->device) : TN_OK;
        }
    }
    if (status == TN_OK) {
        status = check_sync_waits(pair->device, queue[QUEUE_LENGTH - 1].on.outputs[0]);
    }
    for (int i = QUEUE_LENGTH - 1; i >= 0; i--) {
        if (status == TN_OK && attempt_judge(&queue[i]) != TN_OK) {
            status = tn_set_error(tn_last_status(),
                                  "call %d of %d that were queued without a sync: %s. Does every "
                                  "upload, download and sync wait for the work before it?",
                                  i + 1, QUEUE_LENGTH, tn_last_error());
        }
        attempt_free(&queue[i]);
    }
    return status;
}

tn_status case_threads(const device_pair *pair, const check_case *c, rng *random)
{
    return run_on_threads(compare_once, pair, c, random);
}

tn_status case_leaks(const device_pair *pair, const check_case *c, rng *random)
{
    attempt a;
    tn_status status = attempt_start(&a, pair, &c->spec, random);
    if (status == TN_OK) {
        status = attempt_expect_no_leak(&a);
    }
    attempt_free(&a);
    return status;
}
