#include "tensor/scope.h"
#include "base/error.h"

#include <stdlib.h>
#include <tenon/scope.h>

/* A program's tn_scope pointer is a number that is never used twice, not an address. So a scope
 * that has ended is refused, and never mistaken for a later one. Threads take numbers in blocks. */
enum { TOKEN_BLOCK = 1 << 16 };

static _Thread_local uintptr_t last_token;

static pthread_key_t exit_key;
static bool has_exit_key;

void scope_enter(scope *frame)
{
    *frame = (scope){.outer = current_scope};
    current_scope = frame;
}

static void end_innermost(void)
{
    scope *ending = current_scope;
    current_scope = ending->outer;
    while (ending->first) {
        tn_release(ending->first);
    }
    if (ending->token) {
        free(ending);
    }
}

tn_tensor *scope_leave(scope *frame, tn_tensor *result)
{
    for (bool last = false; !last;) {
        last = current_scope == frame;
        if (result && result->scope == current_scope) {
            tensor_move(result, current_scope->outer);
        }
        end_innermost();
    }
    return result;
}

static void end_at_thread_exit(void *unused)
{
    (void)unused;
    while (current_scope && current_scope->token) {
        end_innermost();
    }
}

static void create_exit_key(void)
{
    has_exit_key = pthread_key_create(&exit_key, end_at_thread_exit) == 0;
}

static uintptr_t next_token(void)
{
    static atomic_uintptr_t blocks;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (last_token % TOKEN_BLOCK == 0) {
        last_token = atomic_fetch_add(&blocks, 1) * TOKEN_BLOCK;
        if (pthread_once(&once, create_exit_key) == 0 && has_exit_key) {
            pthread_setspecific(exit_key, &last_token);
        }
    }
    return ++last_token;
}

tn_scope *tn_scope_begin(void)
{
    scope *begun = malloc(sizeof *begun);
    if (!begun) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left for a scope");
    }
    scope_enter(begun);
    begun->token = next_token();
    return (tn_scope *)begun->token; /* NOLINT(performance-no-int-to-ptr): never dereferenced */
}

tn_status tn_scope_end(tn_scope *begun)
{
    if (!begun) {
        return null_handle(__func__);
    }
    /* The search stops at a scope of the library's own: a callback cannot end one around that. */
    for (scope *open = current_scope; open && open->token; open = open->outer) {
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
