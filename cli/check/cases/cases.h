/* A case is one named thing to try on a device, such as add/f32/small/flipped. */
#ifndef CLI_CHECK_CASES_H
#define CLI_CHECK_CASES_H

#include "check/calls/test_call.h"
#include "check/cases/device_pair.h"

enum { CASE_NAME_SIZE = 88 };

typedef struct check_case check_case;

/* Returns TN_OK for a pass, TN_DECLINED with a reason where the case does not apply, and else the
 * failure. It runs in a scope of its own. */
typedef tn_status (*case_fn)(const device_pair *pair, const check_case *c, rng *random);

struct check_case {
    char name[CASE_NAME_SIZE];
    case_fn run;
    tn_op op;       /* NONE for a case about the device as a whole */
    bool one_dtype; /* runs only if its dtype is the op's main one on the device */
    call_spec spec;
};

/* One call against the reference, with guards around its outputs. */
tn_status case_compare(const device_pair *pair, const check_case *c, rng *random);

/* Many calls whose inputs are overwritten and freed before any result is read. */
tn_status case_queued(const device_pair *pair, const check_case *c, rng *random);

/* Calls from several threads at once. */
tn_status case_threads(const device_pair *pair, const check_case *c, rng *random);

/* Repeated calls must leave the process's heap and the device's cache as they were. */
tn_status case_leaks(const device_pair *pair, const check_case *c, rng *random);

typedef struct named_case {
    const char *name;
    case_fn run;
} named_case;

/* The cases for the memory functions. The last row's name is NULL. */
extern const named_case memory_cases[];

/* Runs `run` on several threads at once, each with rng of its own, and gives the first failure. */
tn_status run_on_threads(case_fn run, const device_pair *pair, const check_case *c, rng *random);

#endif
