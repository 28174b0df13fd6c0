#include "routes.h"

const char *route_name(tn_route route)
{
    static const char *const names[] = {"unsupported", "native", "composed", "fallback"};
    return names[route];
}

bool device_stores(tn_device *device, tn_dtype dtype)
{
    /* A quantized tensor is held as bytes. */
    return tn_device_dtype_usage(device, dtype == TN_QFLOAT ? TN_U8 : dtype) & TN_USAGE_STORAGE;
}

route_counts routes_so_far(const tn_device *device)
{
    return (route_counts){tn_device_route_count(device, TN_OP_NONE, TN_ROUTE_COMPOSED),
                          tn_device_route_count(device, TN_OP_NONE, TN_ROUTE_FALLBACK)};
}

tn_route route_since(const tn_device *device, route_counts before)
{
    route_counts now = routes_so_far(device);
    return now.fallback > before.fallback   ? TN_ROUTE_FALLBACK
           : now.composed > before.composed ? TN_ROUTE_COMPOSED
                                            : TN_ROUTE_NATIVE;
}
