/* How a launcher started this process. */
#ifndef COLLECTIVE_LAUNCH_H
#define COLLECTIVE_LAUNCH_H

#include <tenon/collective.h>

/* The count of ranks is 0 where the launcher's variables do not give it. */
tn_status launch_read(tn_launch_info *info);

#endif
