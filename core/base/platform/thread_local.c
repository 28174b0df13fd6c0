/* The library's one thread-local variable.
 *
 * It is reached through a TLS descriptor where the compiler has those. That is nearly as quick as
 * static TLS, but also works when the library is loaded after the static space has run out. In that
 * case glibc before 2.40 overwrites vector registers which the compiler expects to survive. So this
 * function is alone in a file that is compiled without link-time optimisation: its callers see an
 * ordinary call, and keep nothing in those registers. */
#include "base/thread.h"

static _Thread_local thread_state state;

thread_state *this_thread(void)
{
    return &state;
}
