/* One call on the device under test, from making its data to judging its result. */
#ifndef CLI_CHECK_ATTEMPT_H
#define CLI_CHECK_ATTEMPT_H

#include "check/calls/device_call.h"
#include "check/cases/device_pair.h"

typedef struct attempt {
    const device_pair *pair;
    test_call call;
    device_call on;
} attempt;

/* Each of these gives TN_DECLINED if the device never offered to run the call. */

/* Makes the inputs, and puts them on the device. The spec must outlive the attempt. The caller
 * calls attempt_free, after a failure too. */
tn_status attempt_prepare(attempt *a, const device_pair *pair, const call_spec *spec, rng *random);

/* Releases any earlier outputs, and makes the call. */
tn_status attempt_invoke(attempt *a);

/* Does both. */
tn_status attempt_start(attempt *a, const device_pair *pair, const call_spec *spec, rng *random);

/* Compares the outputs with the reference's. */
tn_status attempt_judge(attempt *a);

/* Given the status of a call with an index out of range, says whether it was reported properly. */
tn_status attempt_judge_index_error(const attempt *a, tn_status status);

/* The tensors belong to the caller's scope. */
void attempt_free(attempt *a);

/* All of that for one call, in a scope of its own. Guards are not for several threads at once. */
tn_status attempt_whole(const device_pair *pair, const call_spec *spec, rng *random);
tn_status attempt_guarded(const device_pair *pair, const call_spec *spec, rng *random);

#endif
