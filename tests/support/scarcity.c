#include "support/scarcity.h"

#include <errno.h>
#include <stddef.h>

/* These run before the sanitizer has started, and hand the work on to it. */
#define UNCHECKED __attribute__((no_sanitize("address", "undefined")))
#define REPLACEMENT __attribute__((visibility("default"))) UNCHECKED
#ifdef __SANITIZE_ADDRESS__
#define NEXT(name) __interceptor_##name
#else
#define NEXT(name) __libc_##name
#endif

void *NEXT(malloc)(size_t bytes);
void *NEXT(calloc)(size_t count, size_t bytes);
void *NEXT(realloc)(void *old, size_t bytes);
void *NEXT(memalign)(size_t alignment, size_t bytes);

REPLACEMENT void *malloc(size_t bytes);
REPLACEMENT void *calloc(size_t count, size_t bytes);
REPLACEMENT void *realloc(void *old, size_t bytes);
REPLACEMENT void *reallocarray(void *old, size_t count, size_t bytes);
REPLACEMENT void *aligned_alloc(size_t alignment, size_t bytes);
REPLACEMENT int posix_memalign(void **memory, size_t alignment, size_t bytes);
REPLACEMENT char *strndup(const char *text, size_t most);
REPLACEMENT char *strdup(const char *text);

bool (*allocation_is_refused)(void);

/* Counts down to the one that fails, which leaves it at 0. */
static _Thread_local long countdown;

void fail_allocation_after(long count)
{
    countdown = count + 1;
}

bool allocation_failed(void)
{
    bool failed = countdown == 0;
    countdown = 0;
    return failed;
}

UNCHECKED static bool must_fail(void)
{
    if ((countdown > 0 && --countdown == 0) || (allocation_is_refused && allocation_is_refused())) {
        errno = ENOMEM;
        return true;
    }
    return false;
}

void *malloc(size_t bytes)
{
    return must_fail() ? NULL : NEXT(malloc)(bytes);
}

void *calloc(size_t count, size_t bytes)
{
    return must_fail() ? NULL : NEXT(calloc)(count, bytes);
}

void *realloc(void *old, size_t bytes)
{
    return must_fail() ? NULL : NEXT(realloc)(old, bytes);
}

void *aligned_alloc(size_t alignment, size_t bytes)
{
    return must_fail() ? NULL : NEXT(memalign)(alignment, bytes);
}

int posix_memalign(void **memory, size_t alignment, size_t bytes)
{
    void *made = aligned_alloc(alignment, bytes);
    *memory = made ? made : *memory;
    return made ? 0 : ENOMEM;
}

/* The sanitizer's own versions of these three would not call the functions above. */
void *reallocarray(void *old, size_t count, size_t bytes)
{
    size_t total = 0;
    if (__builtin_mul_overflow(count, bytes, &total)) {
        errno = ENOMEM;
        return NULL;
    }
    return realloc(old, total);
}

char *strndup(const char *text, size_t most)
{
    size_t length = 0;
    while (length < most && text[length]) {
        length++;
    }
    char *copy = malloc(length + 1);
    if (copy) {
        __builtin_memcpy(copy, text, length);
        copy[length] = '\0';
    }
    return copy;
}

char *strdup(const char *text)
{
    return strndup(text, (size_t)-1);
}
