/* Making the helper a process that owes nothing to the way in which its parent was set up, and
 * that ends when the parent does. */
#ifndef HELPER_PROCESS_H
#define HELPER_PROCESS_H

#include "isolate/wire/protocol.h"

#include <tenon/backend.h>

extern shared_memory shared;

/* False if it was not started by the proxy. */
bool process_set_up(void);

/* While this is set, an ending leaves the stage that it points to in the shared memory. */
void process_watch_stage(const tn_load_stage *stage);

#endif
