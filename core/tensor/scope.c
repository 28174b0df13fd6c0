#include "tensor/scope.h"
#include "base/error.h"

#include <stdlib.h>
#include <tenon/scope.h>

static void end_innermost(thread_state *thread)
{
    scope *ending = thread->scope;
    thread->scope = ending->outer;
    while (ending->first) {
        tn_release(ending->first);
    }
    if (ending->token) {
        free(ending);
    }
}

tn_tensor *scope_leave(scope *frame, tn_tensor *result)
{
    thread_state *thread = this_thread();
    for (bool last = false; !last;) {
        last = thread->scope == frame;
        if (result && result->scope == thread->scope) {
            tensor_move(result, thread->scope->outer);
        }
        end_innermost(thread);
    }
    return result;
}

static void end_at_thread_exit(thread_state *thread)
{
    while (thread->scope && thread->scope->token) {
        end_innermost(thread);
    }
}

/* A program's tn_scope pointer is a number that is never used twice, not an address. So a scope
 * that has ended is refused, and never mistaken for a later one. */
tn_scope *tn_scope_begin(void)
{
    scope *begun = malloc(sizeof *begun);
    if (!begun) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left for a scope");
    }
    scope_enter(begun);
    begun->token = thread_unique_number();
    thread_at_exit(EXIT_SCOPES, end_at_thread_exit);
    return (tn_scope *)begun->token; /* NOLINT(performance-no-int-to-ptr): never dereferenced */
}

tn_status tn_scope_end(tn_scope *begun)
{
    if (!begun) {
        return null_handle(__func__);
    }
    /* The search stops at a scope of the library's own: a callback cannot end one around that. */
    for (scope *open = this_thread()->scope; open && open->token; open = open->outer) {
        if (open->token == (uintptr_t)begun) {
            scope_leave(open, NULL);
            return TN_OK;
        }
    }
    return fail(TN_ERR_INVALID_ARGUMENT,
                "tn_scope_end: the scope is not open on this thread; it has ended already, with "
                "one around it perhaps, or another thread began it");
}

tn_tensor *tn_keep(tn_tensor *tensor)
{
    if (!tensor_given(tensor, __func__)) {
        return NULL;
    }
    tensor_move(tensor, NULL);
    return tensor;
}

tn_tensor *tn_escape(tn_tensor *tensor)
{
    if (!tensor_given(tensor, __func__)) {
        return NULL;
    }
    tensor_move(tensor, tensor->scope ? tensor->scope->outer : NULL);
    return tensor;
}
