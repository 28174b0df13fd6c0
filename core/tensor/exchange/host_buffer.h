/* A host buffer, as the code that moves tensors in and out of one sees it. */
#ifndef CORE_HOST_BUFFER_H
#define CORE_HOST_BUFFER_H

#include <tenon/host_buffer.h>

struct tn_host_buffer {
    tn_dtype dtype;
    int64_t length;
    tn_host_memory memory;        /* its data is never NULL */
    struct pinned_memory *pinned; /* or NULL */
};

tn_status host_length_check(tn_dtype dtype, int64_t length);

/* A buffer that takes over memory which was checked. If it fails, that stays the caller's. */
tn_host_buffer *host_buffer_around(tn_dtype dtype, tn_host_memory memory, int64_t length);

/* A buffer whose elements are unset. */
tn_host_buffer *host_buffer_unset(tn_dtype dtype, int64_t length);

/* Checks a view that a program may have filled in itself, its bools too. Failures name `function`,
 * unless they are an earlier call's. */
tn_status host_view_check(tn_host_view view, const char *function);

#endif
