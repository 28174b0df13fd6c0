/* The runtime that serves calls which name no device. Each thread holds a reference to the one that
 * it used last, so that it needs no lock, and another thread can replace the default meanwhile. */
#include "base/compiler.h"
#include "base/error.h"
#include "runtime/loader/loader.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(tn_runtime *) current;

/* The reference keeps the address from being used again, so comparing addresses is sound. */
static _Thread_local tn_runtime *held;

static pthread_key_t exit_key;
static bool has_exit_key;

static void let_go(void *unused)
{
    (void)unused;
    tn_runtime *runtime = held;
    held = NULL;
    if (runtime) {
        runtime_drop(runtime);
    }
}

COLD static tn_runtime *hold_current(void)
{
    let_go(NULL);
    pthread_mutex_lock(&lock);
    has_exit_key = has_exit_key || pthread_key_create(&exit_key, let_go) == 0;
    if (!current) {
        current = tn_runtime_open(NULL);
    }
    held = current;
    if (held) {
        runtime_retain(held);
    }
    if (has_exit_key) {
        pthread_setspecific(exit_key, held);
    }
    pthread_mutex_unlock(&lock);
    return held;
}

tn_runtime *tn_runtime_default(void)
{
    tn_runtime *runtime = atomic_load_explicit(&current, memory_order_relaxed);
    return LIKELY(runtime && runtime == held) ? runtime : hold_current();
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
    pthread_mutex_lock(&lock);
    tn_runtime *earlier = atomic_exchange(&current, runtime);
    pthread_mutex_unlock(&lock);
    tn_runtime_release(earlier);
    let_go(NULL);
    return TN_OK;
}
