/* The requests about a program's steps, of which the helper keeps a copy for each workspace. */
#ifndef HELPER_STEPS_H
#define HELPER_STEPS_H

#include "isolate/helper/backend.h"

tn_status serve_keep_steps(task *asked, tn_device *device);
tn_status serve_run_steps(task *asked, tn_device *device);
tn_status serve_capture(task *asked, tn_device *device);
tn_status serve_replay(task *asked, tn_device *device);
tn_status serve_drop_steps(task *asked, tn_device *device);

#endif
