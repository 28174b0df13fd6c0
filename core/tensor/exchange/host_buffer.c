#include "tensor/exchange/host_buffer.h"
#include "base/compiler.h"
#include "base/error.h"
#include "base/layout.h"
#include "base/types/dtype.h"
#include "base/types/elements.h"
#include "tensor/exchange/pinned.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Stands in for the NULL of an empty array, since NULL means "failed". */
static uint64_t nothing;

tn_status host_length_check(tn_dtype dtype, int64_t length)
{
    TRY(dtype_check_plain(dtype));
    if (tn_dtype_bytes(dtype, length) == SIZE_MAX) {
        return fail(TN_ERR_SHAPE, "expected a length that memory can hold, got %" PRId64, length);
    }
    return TN_OK;
}

static tn_status check_memory(tn_host_view view)
{
    TRY(host_length_check(view.dtype, view.length));
    uintptr_t alignment = ((uintptr_t)dtype_table[view.dtype].bits + 7) / 8;
    if (view.length > 0 && (!view.data || (uintptr_t)view.data % alignment != 0)) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected memory that is aligned for %s, got %p",
                    tn_dtype_name(view.dtype), view.data);
    }
    return elements_check(view.data, view.dtype, view.length);
}

tn_status host_view_check(tn_host_view view, const char *function)
{
    return view.dtype ? named_status(check_memory(view), function) : null_handle(function);
}

static tn_status expect_dtype(tn_dtype expected, tn_dtype got, const char *function)
{
    if (got == TN_DTYPE_NONE) {
        return null_handle(function);
    }
    return expected == got ? TN_OK
                           : fail(TN_ERR_DTYPE_MISMATCH, "%s: expected dtype %s, got %s", function,
                                  tn_dtype_name(expected), tn_dtype_name(got));
}

tn_host_view tn_host_view_make(tn_dtype dtype, const void *data, int64_t length)
{
    tn_host_view view = {dtype, data, length};
    return named_status(check_memory(view), __func__) == TN_OK ? view : (tn_host_view){0};
}

const void *tn_host_view_data(tn_host_view view, tn_dtype expected)
{
    if (expect_dtype(expected, view.dtype, __func__) != TN_OK) {
        return NULL;
    }
    return view.data ? view.data : &nothing;
}

tn_host_buffer *host_buffer_around(tn_dtype dtype, tn_host_memory memory, int64_t length)
{
    tn_host_buffer *buffer = malloc(sizeof *buffer);
    if (!buffer) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left for a buffer's record");
    }
    memory.data = memory.data ? memory.data : &nothing;
    *buffer = (tn_host_buffer){dtype, length, memory, NULL};
    return buffer;
}

tn_host_buffer *host_buffer_unset(tn_dtype dtype, int64_t length)
{
    if (host_length_check(dtype, length) != TN_OK) {
        return NULL;
    }
    size_t bytes = tn_dtype_bytes(dtype, length);
    void *data = NULL;
    if (posix_memalign(&data, CACHE_LINE, bytes ? bytes : 1) != 0) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left for %zu bytes", bytes);
    }
    tn_host_buffer *buffer = host_buffer_around(dtype, (tn_host_memory){data, free, data}, length);
    if (!buffer) {
        free(data);
    }
    return buffer;
}

tn_host_buffer *tn_host_buffer_new(tn_dtype dtype, int64_t length)
{
    tn_host_buffer *buffer = host_buffer_unset(dtype, length);
    if (buffer) {
        memset(buffer->memory.data, 0, tn_dtype_bytes(dtype, length));
    }
    return named_result(buffer, __func__);
}

tn_host_buffer *tn_host_buffer_adopt(tn_dtype dtype, tn_host_memory memory, int64_t length)
{
    bool valid = check_memory((tn_host_view){dtype, memory.data, length}) == TN_OK;
    return named_result(valid ? host_buffer_around(dtype, memory, length) : NULL, __func__);
}

static tn_host_buffer *concat(const tn_host_view *parts, int32_t count, const char *function)
{
    int64_t total = 0;
    for (int32_t i = 0; i < count; i++) {
        if (host_view_check(parts[i], function) != TN_OK ||
            expect_dtype(parts[0].dtype, parts[i].dtype, function) != TN_OK) {
            return NULL;
        }
        if (__builtin_add_overflow(total, parts[i].length, &total)) {
            return fail_null(TN_ERR_SHAPE, "%s: the lengths add up to more than 64 bits hold",
                             function);
        }
    }
    tn_host_buffer *buffer = host_buffer_unset(parts[0].dtype, total);
    if (!buffer) {
        return named_result(NULL, function);
    }
    if (dtype_table[buffer->dtype].bits < 8) { /* a packed element is merged into its bytes */
        memset(buffer->memory.data, 0, tn_dtype_bytes(buffer->dtype, total));
    }
    int64_t start = 0;
    for (int32_t i = 0; i < count; start += parts[i++].length) {
        tn_operand from;
        layout_init_flat(&from, buffer->dtype, parts[i].length);
        tn_operand to = from;
        from.buffer = (void *)parts[i].data;
        to.buffer = buffer->memory.data;
        to.offset = start;
        elements_copy(&to, &from);
    }
    return buffer;
}

tn_host_buffer *tn_host_view_to_owned(tn_host_view view)
{
    return concat(&view, 1, __func__);
}

tn_host_buffer *tn_host_buffer_concat(const tn_host_view *parts, int32_t count)
{
    if (!parts || count < 1) {
        return fail_null(TN_ERR_INVALID_ARGUMENT, "%s: expected at least one part, got none",
                         __func__);
    }
    return concat(parts, count, __func__);
}

static tn_status check_access(const tn_host_buffer *buffer, tn_dtype expected, const char *function)
{
    TRY(expect_dtype(expected, buffer->dtype, function));
    return named_status(pinned_wait(buffer->pinned), function);
}

tn_host_memory tn_host_buffer_into_memory(tn_host_buffer *buffer, tn_dtype expected)
{
    if (!buffer) {
        error_null_handle(__func__);
    }
    if (!buffer || check_access(buffer, expected, __func__) != TN_OK) {
        return (tn_host_memory){0};
    }
    tn_host_memory memory = buffer->memory;
    free(buffer);
    return memory;
}

void tn_host_buffer_release(tn_host_buffer *buffer)
{
    if (buffer && buffer->memory.deleter) {
        buffer->memory.deleter(buffer->memory.context);
    }
    free(buffer);
}

tn_host_view tn_host_buffer_view(const tn_host_buffer *buffer)
{
    if (!buffer) {
        error_null_handle(__func__);
    }
    if (!buffer || check_access(buffer, buffer->dtype, __func__) != TN_OK) {
        return (tn_host_view){0};
    }
    return (tn_host_view){buffer->dtype, buffer->memory.data, buffer->length};
}

tn_dtype tn_host_buffer_dtype(const tn_host_buffer *buffer)
{
    if (!buffer) {
        error_null_handle(__func__);
    }
    return buffer ? buffer->dtype : TN_DTYPE_NONE;
}

int64_t tn_host_buffer_length(const tn_host_buffer *buffer)
{
    if (!buffer) {
        error_null_handle(__func__);
    }
    return buffer ? buffer->length : 0;
}

void *tn_host_buffer_data(tn_host_buffer *buffer, tn_dtype expected)
{
    if (!buffer) {
        return null_handle_null(__func__);
    }
    return check_access(buffer, expected, __func__) == TN_OK ? buffer->memory.data : NULL;
}
