#include "plain.h"

const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *services)
{
    (void)host_abi;
    host = services;
    return &plain_plugin;
}
