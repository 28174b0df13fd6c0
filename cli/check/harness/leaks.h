/* Finding what each call leaves behind: memory on the heap or on the device, mappings, descriptors
 * and threads. */
#ifndef CLI_CHECK_LEAKS_H
#define CLI_CHECK_LEAKS_H

#include <tenon/tenon.h>

/* Repeats the call in rounds until each of those stops growing. `what` names the calls in the
 * message. Without a device, the heap is not looked at either. */
tn_status expect_no_leak(tn_device *device, tn_status (*call)(void *context), void *context,
                         int calls_a_round, const char *what);

#endif
