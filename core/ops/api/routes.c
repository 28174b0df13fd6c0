/* What a program can ask about the way in which a device runs an op. */
#include "base/types/dtype.h"
#include "ops/compose/compose.h"
#include "ops/run/rewriting/adapt.h"
#include "ops/run/route.h"
#include "runtime/loader/choice.h"

#include <tenon/invoke.h>

static tn_route quantized_route(const tn_device *device, tn_op op)
{
    if (!tn_device_held_dtype(device, TN_QFLOAT)) {
        return TN_ROUTE_NONE;
    }
    if (device_has_kernel(device, op, TN_QFLOAT)) {
        return TN_ROUTE_NATIVE;
    }
    bool picks_rows = op_has(op, OP_QUANTIZED_ROWS);
    tn_dtype real = device_narrowed(device, TN_F32);
    bool has_parts = device_has_pair(device, TN_OP_DEQUANTIZE, TN_QFLOAT, real) &&
                     (picks_rows ? device_can_run(device, op, TN_U8)
                                 : device_has_kernel(device, TN_OP_MATMUL, real));
    return has_parts ? TN_ROUTE_COMPOSED : TN_ROUTE_FALLBACK;
}

static bool takes(tn_op op, tn_dtype dtype)
{
    if (dtype == TN_QFLOAT) {
        return op_is_known(op) && op_has(op, OP_QUANTIZED_KERNEL | OP_QUANTIZED_ROWS);
    }
    return op_is_known(op) && dtype_is_plain(dtype) && dtype_in(dtype, op_table[op].dtypes);
}

static tn_route own_route(const tn_device *device, tn_op op, tn_dtype dtype)
{
    if (dtype == TN_QFLOAT) {
        return quantized_route(device, op);
    }
    dtype = tn_device_held_dtype(device, dtype);
    if (!dtype || (op == TN_OP_QUANTIZE && !tn_device_held_dtype(device, TN_QFLOAT))) {
        return TN_ROUTE_NONE;
    }
    if (op_has(op, OP_NO_KERNEL) || op == TN_OP_ASSIGN || device_has_kernel(device, op, dtype)) {
        return TN_ROUTE_NATIVE;
    }
    /* The core can do any write by copies. */
    return op_has(op, OP_WRITES) || device_can_run(device, op, dtype) ? TN_ROUTE_COMPOSED
                                                                      : TN_ROUTE_FALLBACK;
}

tn_route tn_device_route(tn_device *device, tn_op op, tn_dtype dtype)
{
    if (!device) {
        error_null_handle(__func__);
        return TN_ROUTE_NONE;
    }
    if (!takes(op, dtype)) {
        return TN_ROUTE_NONE;
    }
    tn_route route = own_route(device->plain, op, dtype);
    if (route == TN_ROUTE_FALLBACK) {
        saved_error earlier = error_suspend();
        const tn_device *host = runtime_host_device(device->runtime);
        error_resume(earlier, true);
        tn_route there = host ? own_route(host, op, dtype) : TN_ROUTE_NONE;
        route = there == TN_ROUTE_NATIVE || there == TN_ROUTE_COMPOSED ? route : TN_ROUTE_NONE;
    }
    return route;
}

static tn_precision own_precision(const tn_device *device, tn_op op, tn_dtype dtype)
{
    if (dtype != TN_QFLOAT || device_has_kernel(device, op, dtype)) {
        return device_run_precision(device, op, dtype);
    }
    tn_precision expanding = device_kernel_precision(device, TN_OP_DEQUANTIZE, dtype);
    return op_has(op, OP_QUANTIZED_ROWS)
               ? expanding
               : precision_looser(expanding,
                                  device->hardware->lacks_f32
                                      ? TN_PRECISION_REDUCED
                                      : device_run_precision(device, TN_OP_MATMUL, TN_F32));
}

tn_precision tn_device_route_precision(tn_device *device, tn_op op, tn_dtype dtype)
{
    if (!device) {
        error_null_handle(__func__);
        return TN_PRECISION_STRICT;
    }
    tn_route route = tn_device_route(device, op, dtype);
    if (route == TN_ROUTE_NONE) {
        return TN_PRECISION_STRICT;
    }
    if (device_narrowed(device, dtype) != dtype ||
        (tn_device_precision(device) == TN_PRECISION_REDUCED &&
         device_rounds_scalars(device, op, dtype))) {
        return TN_PRECISION_REDUCED;
    }
    bool falls_back = route == TN_ROUTE_FALLBACK;
    return own_precision(falls_back ? runtime_host_device(device->runtime) : device, op, dtype);
}

bool tn_device_runs_as_graph(const tn_device *device, tn_op op, tn_dtype dtype)
{
    if (!device) {
        error_null_handle(__func__);
        return false;
    }
    const kernel *first = takes(op, dtype)
                              ? device->hardware->kernels.first[op][device_narrowed(device, dtype)]
                              : NULL;
    return first && first->is_graph && own_route(device->plain, op, dtype) == TN_ROUTE_NATIVE;
}

uint64_t tn_device_route_count(const tn_device *device, tn_op op, tn_route route)
{
    if (!device) {
        error_null_handle(__func__);
        return 0;
    }
    const route_counts *counts = &device->hardware->routes;
    uint64_t total = 0;
    for (tn_op each = 0; each < TN_OP_COUNT; each++) {
        if (op == TN_OP_NONE || op == each) {
            total += route == TN_ROUTE_NATIVE ? counts->guarded[each] : 0;
            total += route == TN_ROUTE_COMPOSED ? counts->composed[each] : 0;
            total += route == TN_ROUTE_FALLBACK ? counts->fallback[each] : 0;
        }
    }
    return total;
}
