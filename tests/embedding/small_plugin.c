/* A plugin without kernels. Its device's model is the path in its key `file`, or else says whether
 * the runtime is sealed. */
#include "core/loader/plugins/plain_table.h"

#include <tenon/plugin_services.h>

static const tn_host *services;

static tn_status list_devices(void *instance, tn_backend *backend)
{
    (void)instance;
    tn_device_desc device = {.size = sizeof device};
    device.model = tn_is_sealed(services, backend) ? "sealed" : "open";
    tn_status status = services->services->option_path(backend, "file", &device.model);
    return status == TN_OK ? services->add_device(backend, &device) : status;
}

const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *host)
{
    static tn_plugin table;
    (void)host_abi;
    services = host;
    table = plain_table(host);
    table.description = DESCRIPTION;
    table.list_devices = list_devices;
    return &table;
}
