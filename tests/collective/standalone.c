/* The engine as a library of its own, which serves every backend through the host. */
#include "engine.h"

const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *services)
{
    static const tn_plugin plugin = {
        .size = sizeof plugin, .abi = TN_ABI_VERSION, .collectives = &threads_engine};
    (void)host_abi;
    host = services;
    threads_engine.host_memory = true;
    return &plugin;
}
