/* Judging what a test_call did on the device. */
#ifndef CLI_CHECK_COMPARE_H
#define CLI_CHECK_COMPARE_H

#include "check/calls/test_call.h"

/* Runs the test_call on the reference, and compares the outputs. Inputs that `on` still holds must
 * be unchanged, but for the elements that assign writes. */
tn_status compare_with_reference(test_call *call, const device_call *on, tn_device *reference);

#endif
