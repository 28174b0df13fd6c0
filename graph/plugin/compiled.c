#include "graph/plugin/compiled.h"
#include "runtime/device/health.h"

tn_status group_compile(tn_device *device, const tn_subgraph *group, bool use_cache,
                        compiled_group *out)
{
    (void)use_cache;
    *out = (compiled_group){0};
    uint32_t serial = error_serial();
    tn_status status =
        device->hardware->graphs.table.compile(&device->stream->context, group, &out->handle);
    return status == TN_OK || status == TN_DECLINED ? status
                                                    : device_failure(device, status, serial);
}

void group_release(tn_device *device, compiled_group *group)
{
    device->hardware->graphs.table.release(&device->stream->context, group->handle);
    *group = (compiled_group){0};
}
