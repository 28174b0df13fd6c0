/* An op that runs other ops, or makes temporary tensors, does so inside a frame. While the frame is
 * open, each op that this thread starts has the frame's request as its parent, and each tensor that
 * it makes is freed with the frame, except the request's outputs. */
#ifndef CORE_FRAME_H
#define CORE_FRAME_H

#include "ops/request.h"

/* Opens a frame for a request, runs `step` in it, and closes it. Unless the step gives TN_OK, the
 * request is left without outputs. */
tn_status op_in_frame(op_request *request, tn_status (*step)(op_request *request));

/* Runs `work` in a frame whose ops are probes, which the layers ignore. So do they any program that
 * it runs. */
tn_status op_probe(tn_device *device, tn_status (*work)(void *context), void *context);

#endif
