/* Whether there is memory for a case that needs much of it. */
#ifndef CLI_CHECK_ROOM_H
#define CLI_CHECK_ROOM_H

#include "check/harness/device_pair.h"

/* Gives TN_DECLINED with the reason unless both the device and the host have room for so many
 * bytes. A device's memory may be the host's without its saying so, and running out of that would
 * end the process, or another one. */
tn_status room_check(const device_pair *pair, int64_t bytes);

/* Gives the device's cache back, and turns a want of memory into TN_DECLINED. */
tn_status room_conclude(const device_pair *pair, tn_status status);

#endif
