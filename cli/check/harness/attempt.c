#include "check/harness/attempt.h"

#include "check/harness/compare.h"
#include "check/harness/leaks.h"
#include "check/harness/trail.h"
#include "frame/output.h"
#include "routes.h"

#include <stdlib.h>
#include <string.h>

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

tn_status attempt_prepare(attempt *a, const device_pair *pair, const call_spec *spec, rng *random)
{
    *a = (attempt){.pair = pair};
    tn_status status = test_call_prepare(&a->call, spec, random);
    if (status == TN_OK) {
        status = device_call_upload(&a->call, pair->device, false, &a->on);
    }
    return decline_if_unsupported(pair, &a->call, status);
}

tn_status attempt_copy(attempt *a, const attempt *original)
{
    *a = (attempt){.pair = original->pair};
    tn_status status = test_call_copy(&a->call, &original->call);
    return status == TN_OK ? device_call_upload(&a->call, a->pair->device, false, &a->on) : status;
}

attempt attempt_share(const attempt *a)
{
    attempt shared = *a;
    memset((void *)shared.on.outputs, 0, sizeof shared.on.outputs);
    memset((void *)shared.on.bases, 0, sizeof shared.on.bases);
    return shared;
}

tn_status attempt_invoke(attempt *a)
{
    device_call_release_outputs(&a->on);
    trail_note(&a->call, &a->on);
    return decline_if_unsupported(a->pair, &a->call, device_call_invoke(&a->call, &a->on));
}

tn_status attempt_start(attempt *a, const device_pair *pair, const call_spec *spec, rng *random)
{
    tn_status status = attempt_prepare(a, pair, spec, random);
    return status == TN_OK ? attempt_invoke(a) : status;
}

tn_status attempt_judge(attempt *a)
{
    tn_status status = compare_with_reference(&a->call, &a->on, a->pair->reference);
    if (status != TN_OK) {
        trail_blame(&a->call, &a->on);
    }
    return status;
}

/* The bytes of all outputs, one after the other. The caller frees them, after a failure too. */
static tn_status read_outputs(const attempt *a, uint8_t **data, size_t *bytes)
{
    tn_scope *scope = tn_scope_begin();
    const tn_tensor *first = a->on.outputs[0];
    bool quantized = tn_tensor_dtype(first) == TN_QFLOAT;
    const tn_tensor *parts[] = {quantized ? tn_quantized_values(first) : first,
                                quantized ? tn_quantized_scales(first) : a->on.outputs[1],
                                a->on.outputs[2], NULL};
    *bytes = 0;
    for (const tn_tensor **part = parts; *part; part++) {
        *bytes += tn_tensor_bytes(*part);
    }
    uint8_t *next = *data = must(malloc(*bytes + 1));
    tn_status status = parts[0] ? TN_OK : tn_last_status();
    for (const tn_tensor **part = parts; *part && status == TN_OK; part++) {
        status = tn_to_bytes(*part, next, tn_tensor_bytes(*part));
        next += tn_tensor_bytes(*part);
    }
    tn_scope_end(scope);
    return status;
}

tn_status attempt_is_unchanged(const attempt *a, bool *same)
{
    uint8_t *now = NULL;
    size_t bytes = 0;
    tn_status status = read_outputs(a, &now, &bytes);
    *same = status == TN_OK && bytes == a->accepted_bytes && memcmp(now, a->accepted, bytes) == 0;
    free(now);
    return status;
}

tn_status attempt_judge_again(attempt *a)
{
    bool same = false;
    tn_status status = a->accepted ? attempt_is_unchanged(a, &same)
                                   : read_outputs(a, &a->accepted, &a->accepted_bytes);
    return status == TN_OK && !same ? attempt_judge(a) : status;
}

/* A plugin may report the bad index from the call itself or from the next sync, but only once. */
tn_status attempt_judge_index_error(const attempt *a, tn_status status)
{
    const device_pair *pair = a->pair;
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

static tn_status call_again(void *context)
{
    return attempt_invoke(context);
}

tn_status attempt_expect_no_leak(attempt *a)
{
    enum { CALLS_A_ROUND = 8 };
    return expect_no_leak(a->pair->device, call_again, a, CALLS_A_ROUND, "calls");
}

void attempt_free(attempt *a)
{
    test_call_free(&a->call);
    free(a->accepted);
    a->accepted = NULL;
}

tn_status attempt_whole(const device_pair *pair, const call_spec *spec, rng *random)
{
    tn_scope *scope = tn_scope_begin();
    attempt a;
    tn_status status = attempt_start(&a, pair, spec, random);
    if (edge_is_bad_index(spec->sample->edge)) {
        status = attempt_judge_index_error(&a, status);
    } else if (status == TN_OK) {
        status = attempt_judge(&a);
    }
    attempt_free(&a);
    tn_scope_end(scope);
    return status;
}

tn_status attempt_guarded(const device_pair *pair, const call_spec *spec, rng *random)
{
    tn_status status = tn_device_set_guards(pair->device, true);
    if (status == TN_OK) {
        status = attempt_whole(pair, spec, random);
    }
    tn_status restored = tn_device_set_guards(pair->device, false);
    return status == TN_OK ? restored : status;
}

bool attempts_go_on(tn_status *verdict, tn_status status)
{
    *verdict = status == TN_DECLINED ? *verdict : status;
    return *verdict == TN_OK || *verdict == TN_DECLINED;
}
