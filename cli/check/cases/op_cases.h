/* The four ways in which a sample is run. */
#ifndef CLI_CHECK_OP_CASES_H
#define CLI_CHECK_OP_CASES_H

#include "check/cases/cases.h"

/* Makes one call, with guard bytes around its outputs, and compares it with the reference. */
tn_status case_compare(const device_pair *pair, const check_case *c, rng *random);

/* Makes several calls, and overwrites and frees their inputs before it reads any result. */
tn_status case_queued(const device_pair *pair, const check_case *c, rng *random);

/* Makes calls from several threads at once. */
tn_status case_threads(const device_pair *pair, const check_case *c, rng *random);

/* Repeats a call, which must leave the process's heap and the device's cache as they were. */
tn_status case_leaks(const device_pair *pair, const check_case *c, rng *random);

#endif
