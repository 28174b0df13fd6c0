/* One call on the device under test, from making its data to judging its result. */
#ifndef CLI_CHECK_ATTEMPT_H
#define CLI_CHECK_ATTEMPT_H

#include "check/calls/device_call.h"
#include "check/harness/device_pair.h"

typedef struct attempt {
    const device_pair *pair;
    test_call call;
    device_call on;
    uint8_t *accepted; /* the bytes of the outputs that attempt_judge_again first found right */
    size_t accepted_bytes;
} attempt;

/* Each of these gives TN_DECLINED if the device never offered to run the call. */

/* Makes the inputs, and puts them on the device. The spec must outlive the attempt. The caller
 * calls attempt_free, after a failure too. */
tn_status attempt_prepare(attempt *a, const device_pair *pair, const call_spec *spec, rng *random);

/* The same, with the data of another attempt. */
tn_status attempt_copy(attempt *a, const attempt *original);

/* Another attempt on the same inputs, for outputs of its own. It is not freed, and may be used on
 * another thread. */
attempt attempt_share(const attempt *a);

/* Releases any earlier outputs, and makes the call. */
tn_status attempt_invoke(attempt *a);

/* Does both. */
tn_status attempt_start(attempt *a, const device_pair *pair, const call_spec *spec, rng *random);

/* Compares the outputs with the reference's. */
tn_status attempt_judge(attempt *a);

/* The same for a call that is made again and again. It is quick while the bits stay the same. The
 * first use must not be on a shared attempt. */
tn_status attempt_judge_again(attempt *a);

/* Whether the outputs have the bits that were accepted. */
tn_status attempt_is_unchanged(const attempt *a, bool *same);

/* Given the status of a call with an index out of range, says whether it was reported properly. */
tn_status attempt_judge_index_error(const attempt *a, tn_status status);

/* The tensors belong to the caller's scope. */
void attempt_free(attempt *a);

/* All of that for one call, in a scope of its own. Guards are not for several threads at once. */
tn_status attempt_whole(const device_pair *pair, const call_spec *spec, rng *random);
tn_status attempt_guarded(const device_pair *pair, const call_spec *spec, rng *random);

/* For a case of many attempts, whose verdict starts as TN_DECLINED: takes in the status of one, and
 * says whether to go on. A kernel may decline any one call, so the case is declined only if all
 * were. */
bool attempts_go_on(tn_status *verdict, tn_status status);

/* Makes the call again and again, and fails if each leaves something behind. */
tn_status attempt_expect_no_leak(attempt *a);

#endif
