/* The runtime that serves calls which name no device. Each thread holds a reference to the one that
 * it used last, so that it needs no lock, and another thread can replace the default meanwhile. */
#include "runtime/default_runtime.h"
#include "base/compiler.h"
#include "base/error.h"
#include "base/lock.h"
#include "runtime/loader/loader.h"

static lock current_lock;
static _Atomic(tn_runtime *) current;

__attribute__((constructor)) static void make_lock(void)
{
    lock_init(&current_lock, LOCK_DEFAULT_RUNTIME, NULL);
}

static void let_go(thread_state *thread)
{
    tn_runtime *runtime = thread->default_runtime;
    thread->default_runtime = NULL;
    if (runtime) {
        refcount_release(&runtime->base);
    }
}

COLD static tn_runtime *hold_current(thread_state *thread)
{
    let_go(thread);
    lock_acquire(&current_lock);
    if (!current && runtime_any_is_sealed()) {
        error_set(TN_ERR_CONFIG,
                  "there is no default runtime, and none is opened beside a sealed one; name a "
                  "device, or call tn_runtime_set_default");
    } else if (!current) {
        current = tn_runtime_open(NULL);
    }
    thread->default_runtime = current;
    if (thread->default_runtime) {
        refcount_retain(&thread->default_runtime->base);
        thread_at_exit(EXIT_DEFAULT_RUNTIME, let_go);
    }
    lock_release(&current_lock);
    return thread->default_runtime;
}

tn_runtime *tn_runtime_default(void)
{
    thread_state *thread = this_thread();
    tn_runtime *runtime = atomic_load_explicit(&current, memory_order_relaxed);
    /* The thread's reference keeps the address from being used again, so comparing it is sound. */
    return LIKELY(runtime && runtime == thread->default_runtime) ? runtime : hold_current(thread);
}

tn_device *runtime_default_device(void)
{
    tn_runtime *runtime = tn_runtime_default();
    if (UNLIKELY(!runtime)) {
        return NULL;
    }
    tn_device *device = atomic_load_explicit(&runtime->chosen, memory_order_acquire);
    return LIKELY(device) ? device : tn_runtime_device(runtime, NULL);
}

tn_status tn_runtime_set_default(tn_runtime *runtime)
{
    if (!runtime) {
        return null_handle(__func__);
    }
    runtime_add_user(runtime);
    lock_acquire(&current_lock);
    tn_runtime *earlier = atomic_exchange(&current, runtime);
    lock_release(&current_lock);
    tn_runtime_release(earlier);
    let_go(this_thread());
    return TN_OK;
}
