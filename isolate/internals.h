/* The private functions of libtenon that the proxy and the helper call. libtenon exports only its
 * public API, so both find these through a runtime. They are always built with libtenon. */
#ifndef ISOLATE_INTERNALS_H
#define ISOLATE_INTERNALS_H

#include "base/types/scalar.h"
#include "graph/plugin/claims.h"
#include "graph/plugin/compiled.h"
#include "ops/run/dispatch.h"
#include "runtime/device/health.h"
#include "runtime/device/precision.h"
#include "runtime/loader/host_services.h"
#include "runtime/loader/isolation.h"
#include "runtime/loader/loader.h"
#include "runtime/loader/plugin_table.h"
#include "runtime/memory/allocator.h"
#include "tensor/copy/copy.h"
#include "tensor/quantized.h"

#include <limits.h>
#include <string.h>
#include <tenon/invoke.h>

/* clang-format off */
#define INTERNALS(X) \
    X(arena_copy) X(arena_free) X(arena_zeroed) X(claims_collect) X(config_number) X(device_check) \
    X(device_failure) X(device_mark_lost) X(device_sync_quietly) X(error_resume) X(error_suspend) X(group_compile) X(group_release) \
    X(host_services) X(isolation_leave_file) X(kernel_run) X(kernel_run_again) X(library_open) X(lock_acquire) X(lock_init) X(lock_release) X(no_attrs) X(no_tensor) X(op_apply) \
    X(op_table) X(plugin_failure) X(precision_count) X(precision_run_counted) X(quantized_join) \
    X(runtime_start) X(scalar_decode) X(storage_count_write) X(storage_discard) \
    X(storage_freeze) X(storage_wrap) X(storage_new_uncached) X(storage_watch) X(tensor_adopt) X(this_thread) X(transfer_copy) \
    X(transfer_download) X(transfer_upload) X(view_copy)
/* clang-format on */

typedef struct internals {
    uint64_t build;
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is the name of a field */
#define FIELD(name) __typeof__(name) *name;
    INTERNALS(FIELD)
#undef FIELD
} internals;

/* Tells apart the builds whose parts cannot work together. */
#define INTERNALS_BUILD                                                                            \
    ((uint64_t)(TN_VERSION_MAJOR << 16 | TN_VERSION_MINOR << 8 | TN_VERSION_PATCH) << 40 |         \
     (uint64_t)TN_OP_COUNT << 32 |                                                                 \
     (sizeof(internals) + 3 * sizeof(hardware) + 5 * sizeof(storage) + 7 * sizeof(tn_runtime) +    \
      11 * sizeof(struct backend_loader) + 13 * sizeof(op_args)))

/* For a struct that is sent field by field, so that a new field cannot be forgotten. */
#define ASSERT_ENDS_WITH(type, field)                                                              \
    _Static_assert(sizeof(type) - offsetof(type, field) - sizeof(__typeof__(((type *)0)->field)) < \
                       _Alignof(type),                                                             \
                   "send each new field of " #type ", and name the last one here")

/* The proxy and the helper each set theirs before they do anything else. */
extern const internals *core;

static inline const op_traits *traits_of(tn_op op)
{
    return &(*core->op_table)[op];
}

#endif
