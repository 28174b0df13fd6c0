/* Comparing a device's results with the reference's. */
#ifndef CLI_CHECK_COMPARE_H
#define CLI_CHECK_COMPARE_H

#include "check/calls/device_call.h"

/* Runs the call on the reference, and compares the outputs. The inputs that `on` still holds must
 * be unchanged, except for the elements that assign writes. */
tn_status compare_with_reference(test_call *call, const device_call *on, tn_device *reference);

#endif
