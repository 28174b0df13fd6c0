/* The last two calls that a case made, in words, for the report of its failure. They are kept in
 * memory that the worker shares with its parent, which can so read them after a crash too. */
#ifndef CLI_CHECK_TRAIL_H
#define CLI_CHECK_TRAIL_H

#include "check/calls/device_call.h"

typedef struct trail {
    /* Such as "sum(x: f32 [3, 5] strides [1, 3] offset 0; axes=1)". Either may be empty. */
    char call[640], before[640];
} trail;

/* The parent calls this before it starts a worker. */
void trail_share(void);

void trail_clear(void);

/* Notes a call that is about to be made, and tells the parent that the case has not hung. Any
 * thread may call it. */
void trail_note(const test_call *call, const device_call *on);

/* Makes this the last call until the trail is cleared, whatever else is noted. */
void trail_blame(const test_call *call, const device_call *on);

/* For a case that takes long between two calls: tells the parent that it has not hung. */
void trail_keep_alive(void);

trail trail_read(void);

#endif
