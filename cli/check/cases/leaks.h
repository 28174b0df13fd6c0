/* Finding memory that each call leaves behind, on the heap or on the device. */
#ifndef CLI_CHECK_LEAKS_H
#define CLI_CHECK_LEAKS_H

#include <tenon/tenon.h>

/* Repeats the call in rounds until memory stops growing. `what` names the calls in the message. */
tn_status expect_no_leak(tn_device *device, tn_status (*call)(void *context), void *context,
                         int calls_a_round, const char *what);

#endif
