/* Judging what a trial did on the device. */
#ifndef CLI_CHECK_VERDICT_H
#define CLI_CHECK_VERDICT_H

#include "check/calls/trial.h"

/* Runs the trial on the reference, and compares the outputs. Inputs that `on` still holds must be
 * unchanged, but for the elements that assign writes. */
tn_status verdict_on(trial *t, const trial_tensors *on, tn_device *reference);

#endif
