/* The examinations of `tenon doctor`. Each runs in a child process, and gives a new object. */
#ifndef CLI_DOCTOR_PROBE_H
#define CLI_DOCTOR_PROBE_H

#include "frame/command.h"

#include <jansson.h>

/* Loads a backend, moves data through each of its devices and runs a kernel there. `state` is
 * "ready", "no_device", "disabled" or "broken", and `fatal` is true if the plugin took the process
 * with it. */
json_t *probe_backend(tn_runtime *runtime, int32_t index, double timeout);

/* Chooses a device as a program would, but without the fatal ones among `backends`. The result has
 * `chosen` or `error`. */
json_t *probe_choice(const arguments *given, tn_runtime *runtime, const json_t *backends,
                     double timeout);

#endif
