/* Keeps exceptions inside a plugin. It makes the tables that Tenon is given, and each function in
 * them is a guard around one of yours. */
#ifndef TENON_PLUGIN_GUARDS_HPP
#define TENON_PLUGIN_GUARDS_HPP

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <exception>
#include <mutex>
#include <new>
#include <string>
#include <tenon/plugin_collective.h>
#include <tenon/plugin_graph.h>
#include <tenon/plugin_stream.h>
#include <type_traits>

namespace tenon
{
namespace detail
{
/* Nothing here allocates, since the exception may be a want of memory. */
struct failure {
    tn_status status = TN_ERR_PLUGIN;
    char text[512] = "";

    failure() = default;
    failure(tn_status code, const char *message) : status(code)
    {
        std::snprintf(text, sizeof text, "%s", message ? message : "");
    }
};

inline failure current_failure() noexcept
{
    try {
        throw;
    } catch (const std::bad_alloc &error) {
        return {TN_ERR_OUT_OF_MEMORY, error.what()};
    } catch (const std::exception &error) {
        return {TN_ERR_PLUGIN, error.what()};
    } catch (const std::string &text) {
        return {TN_ERR_PLUGIN, text.c_str()};
    } catch (const char *text) {
        return {TN_ERR_PLUGIN, text};
    } catch (...) {
        return {TN_ERR_PLUGIN, "it is no std::exception, and has no message"};
    }
}

inline decltype(tn_host::fail) fail;

/* The first exception from a function without a status, until one with a status reports it. */
inline std::mutex unreported_lock;
inline std::atomic<bool> has_unreported;
inline failure unreported;

inline void report_later(const failure &what) noexcept
{
    const std::lock_guard<std::mutex> held(unreported_lock);
    if (!has_unreported.exchange(true)) {
        unreported = what;
    }
}

inline tn_status report_earlier() noexcept
{
    const std::lock_guard<std::mutex> held(unreported_lock);
    return has_unreported.exchange(false)
               ? fail(TN_ERR_PLUGIN, "an earlier call threw an exception: %s", unreported.text)
               : TN_OK;
}

template <auto function> struct guarded;

template <class Result, class... Arguments, bool never_throws,
          Result (*function)(Arguments...) noexcept(never_throws)>
struct guarded<function> {
    static Result call(Arguments... arguments) noexcept
    {
        constexpr bool has_status = std::is_same_v<Result, tn_status>;
        if constexpr (has_status) {
            if (const tn_status earlier = has_unreported ? report_earlier() : TN_OK) {
                return earlier;
            }
        }
        try {
            return function(arguments...);
        } catch (...) {
            const failure what = current_failure();
            fail(what.status, "the plugin threw an exception: %s", what.text);
            if constexpr (has_status) {
                return what.status;
            } else if constexpr (std::is_same_v<Result, const char *>) {
                report_later(what);
                return "";
            } else {
                report_later(what);
                return Result();
            }
        }
    }
};
} // namespace detail

/* A function of the same type that lets no exception out. */
template <auto function> inline constexpr auto guard = &detail::guarded<function>::call;

/* The host's services. Those that are given a function take it as a template argument here, and
 * hide the forms that would take it without a guard. They also set each struct's `size`. */
struct services : tn_host {
    template <tn_kernel_fn function> tn_status add_kernel(tn_device *device, tn_kernel kernel) const
    {
        kernel.size = sizeof kernel;
        kernel.function = guard<function>;
        return tn_host::add_kernel(device, &kernel);
    }

    template <tn_shape_rule infer, tn_kernel_fn function>
    tn_status add_op(tn_backend *backend, tn_custom_op op) const
    {
        op.size = sizeof op;
        op.infer = guard<infer>;
        op.function = guard<function>;
        return tn_host::add_op(backend, &op);
    }

    /* `Rule` has the static function `takes`, or `fuses`, or both. */
    template <class Rule>
    tn_status claim_by_rule(const tn_subgraph *offer, void *context = nullptr) const;
};

namespace detail
{
inline services host_copy;
} // namespace detail

/* A service that this host is too old to have is null. */
inline const services *const host = &detail::host_copy;

/* Fills a slot of `table` if `Functions` has a static function of that name. */
#define TENON_SLOT(name)                                                                           \
    if constexpr (requires { &Functions::name; }) {                                                \
        table.name = guard<&Functions::name>;                                                      \
    }

template <class Functions>
tn_status services::claim_by_rule(const tn_subgraph *offer, void *context) const
{
    tn_claim_rule table = {.size = sizeof table, .context = context};
    TENON_SLOT(takes)
    TENON_SLOT(fuses)
    return graphs->claim_by_rule(offer, &table);
}

/* Adds the static functions of a class to a table that has its other fields. */
template <class Functions> const tn_graph_backend *graph_table(tn_graph_backend table)
{
    table.size = sizeof table;
    TENON_SLOT(dtypes)
    TENON_SLOT(to_dtypes)
    TENON_SLOT(precision)
    TENON_SLOT(claim)
    TENON_SLOT(compile)
    TENON_SLOT(run)
    TENON_SLOT(release)
    TENON_SLOT(driver)
    TENON_SLOT(save)
    TENON_SLOT(load)
    TENON_SLOT(capture)
    TENON_SLOT(replay)
    TENON_SLOT(release_capture)
    static const tn_graph_backend lasting = table;
    return &lasting;
}

/* The same for tn_plugin.streams. */
template <class Functions> const tn_stream_backend *stream_table(tn_stream_backend table)
{
    table.size = sizeof table;
    TENON_SLOT(create_event)
    TENON_SLOT(destroy_event)
    TENON_SLOT(record_event)
    TENON_SLOT(wait_event)
    TENON_SLOT(sync_event)
    TENON_SLOT(query_event)
    TENON_SLOT(elapsed)
    TENON_SLOT(allocate_pinned)
    TENON_SLOT(free_pinned)
    TENON_SLOT(upload_pinned)
    TENON_SLOT(download_pinned)
    TENON_SLOT(wait_native)
    TENON_SLOT(hold_native)
    static const tn_stream_backend lasting = table;
    return &lasting;
}

/* The same for tn_plugin.collectives. */
template <class Functions> const tn_collective_engine *engine_table(tn_collective_engine table)
{
    table.size = sizeof table;
    TENON_SLOT(start)
    TENON_SLOT(make_id)
    TENON_SLOT(join)
    TENON_SLOT(leave)
    TENON_SLOT(run)
    static const tn_collective_engine lasting = table;
    return &lasting;
}

/* The same for the plugin's own table. Return it from tn_plugin_entry. */
template <class Functions> const tn_plugin *plugin_table(const tn_host *given, tn_plugin table)
{
    table.size = sizeof table;
    table.abi = TN_ABI_VERSION;
    TENON_SLOT(list_devices)
    TENON_SLOT(allocate)
    TENON_SLOT(free)
    TENON_SLOT(upload)
    TENON_SLOT(download)
    TENON_SLOT(create)
    TENON_SLOT(destroy)
    TENON_SLOT(open_device)
    TENON_SLOT(close_device)
    TENON_SLOT(open_stream)
    TENON_SLOT(close_stream)
    TENON_SLOT(sync)
    TENON_SLOT(copy)
    TENON_SLOT(dtype_usage)
    TENON_SLOT(native_handle)
    TENON_SLOT(list_kernels)
    TENON_SLOT(extension)
    TENON_SLOT(at_exit)
    static const tn_plugin lasting = [&] {
        std::memcpy(static_cast<tn_host *>(&detail::host_copy), given,
                    std::min<size_t>(given->size, sizeof *given));
        detail::fail = given->fail;
        return table;
    }();
    return &lasting;
}

#undef TENON_SLOT
} // namespace tenon

#endif
