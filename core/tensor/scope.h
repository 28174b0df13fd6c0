/* Scopes for the library's own temporaries, which live on the stack and so cannot fail. */
#ifndef CORE_SCOPE_H
#define CORE_SCOPE_H

#include "tensor/handle.h"

static inline void scope_enter(scope *frame)
{
    thread_state *thread = this_thread();
    *frame = (scope){.outer = thread->scope};
    thread->scope = frame;
}

/* Ends the scope and those inside it. `result`, which may be NULL, moves to the scope around it if
 * it was made inside, and is returned. */
tn_tensor *scope_leave(scope *frame, tn_tensor *result);

#endif
