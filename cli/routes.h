/* How a device runs ops, as `ops`, `check` and `bench` ask it. */
#ifndef CLI_ROUTES_H
#define CLI_ROUTES_H

#include <tenon/tenon.h>

/* "unsupported", "native", "composed" or "fallback". */
const char *route_name(tn_route route);

bool device_stores(tn_device *device, tn_dtype dtype);

typedef struct route_counts {
    uint64_t composed, fallback;
} route_counts;

route_counts routes_so_far(const tn_device *device);

/* The least direct route that any op has taken since then. */
tn_route route_since(const tn_device *device, route_counts before);

#endif
