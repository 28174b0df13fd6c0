/* A case is one named thing to try on a device, such as add/f32/small/flipped. */
#ifndef CLI_CHECK_CASES_H
#define CLI_CHECK_CASES_H

#include "check/calls/test_call.h"
#include "check/harness/device_pair.h"

enum { CASE_NAME_SIZE = 88 };

typedef struct check_case check_case;

/* Returns TN_OK for a pass, TN_DECLINED with a reason where the case does not apply, and else the
 * failure. It runs in a scope of its own. */
typedef tn_status (*case_fn)(const device_pair *pair, const check_case *c, rng *random);

struct check_case {
    char name[CASE_NAME_SIZE];
    case_fn run;
    tn_op op;        /* NONE for a graph case, or one about the device as a whole */
    uint32_t flags;  /* the sample_flag bits that say where it runs */
    call_spec spec;  /* a graph case has only the dtype */
    const void *row; /* a graph case's theme or twist, or a custom case's sizes; else NULL */
};

typedef struct named_case {
    const char *name;
    case_fn run;
    uint32_t flags;
} named_case;

#endif
