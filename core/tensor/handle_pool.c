#include "tensor/handle_pool.h"
#include "tensor/handle.h"

#include <stdlib.h>

/* Reuse would hide a use after release from AddressSanitizer. */
#ifdef __SANITIZE_ADDRESS__
enum { CAPACITY = 0 };
#else
enum { CAPACITY = 256 };
#endif

/* There is no room until the thread's end is watched, and none after it. */
static _Thread_local struct {
    tn_tensor *first;
    int32_t room;
    bool watched;
} spares;

static pthread_key_t exit_key;
static bool has_exit_key;

static void free_at_thread_exit(void *unused)
{
    (void)unused;
    while (spares.first) {
        free(spare_take());
    }
    spares.room = 0;
}

static void create_exit_key(void)
{
    has_exit_key = pthread_key_create(&exit_key, free_at_thread_exit) == 0;
}

tn_tensor *spare_take(void)
{
    tn_tensor *tensor = spares.first;
    if (UNLIKELY(!tensor)) {
        return malloc(sizeof *tensor);
    }
    spares.first = tensor->next;
    spares.room++;
    return tensor;
}

static NOINLINE void free_and_watch(tn_tensor *tensor)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    free(tensor);
    if (!spares.watched) {
        spares.watched = true;
        if (pthread_once(&once, create_exit_key) == 0 && has_exit_key &&
            pthread_setspecific(exit_key, &spares) == 0) {
            spares.room = CAPACITY;
        }
    }
}

void spare_put(tn_tensor *tensor)
{
    if (UNLIKELY(spares.room == 0)) {
        free_and_watch(tensor);
        return;
    }
    tensor->next = spares.first;
    spares.first = tensor;
    spares.room--;
}
