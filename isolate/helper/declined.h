/* A kernel may decline a call although it took one just like it before. If that call was posted,
 * the program has gone on. So the helper's own runtime runs the op, as the program's would have: by
 * another kernel, by a composition, or on the host backend if the key `fallback` allows it. */
#ifndef HELPER_DECLINED_H
#define HELPER_DECLINED_H

#include "isolate/helper/calls.h"

tn_status run_declined(const held_call *call);

#endif
