/* The devices, as the environment describes them. */
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "machine/machine.h"

sim_context *(*sim_current[2])(void);

static sim_context primaries[2][SIM_MOST_DEVICES];

int sim_device_count(void)
{
    const char *given = getenv("TENON_SIM_DEVICES");
    const long count = given ? strtol(given, NULL, 10) : 2;
    if (count < 1 || count > SIM_MOST_DEVICES) {
        sim_misuse("TENON_SIM_DEVICES: expected 1 to %d, got '%s'", SIM_MOST_DEVICES, given);
    }
    return (int)count;
}

sim_context *sim_primary(sim_vendor vendor, int index)
{
    if (index < 0 || index >= sim_device_count()) {
        return NULL;
    }
    sim_context *context = &primaries[vendor][index];
    context->vendor = vendor;
    context->index = index;
    return context;
}

int64_t sim_live_contexts(void)
{
    int64_t live = 0;
    for (int index = 0; index < SIM_MOST_DEVICES; index++) {
        live += (primaries[SIM_CUDA][index].references > 0) +
                (primaries[SIM_HIP][index].references > 0);
    }
    return live;
}

const char *sim_target(sim_vendor vendor, int index)
{
    static char targets[2][2][16] = {{"sm_90", "sm_90"}, {"gfx90a", "gfx90a"}};
    const char *given = getenv("TENON_SIM_TARGETS");
    if (given && sscanf(given, "%15s %15s %15s %15s", targets[0][0], targets[0][1], targets[1][0],
                        targets[1][1]) != 4) {
        sim_misuse("TENON_SIM_TARGETS: expected four architectures, got '%s'", given);
    }
    return targets[vendor][index % 2];
}

const char *sim_generic_target(const char *chip)
{
    static const char *const families[][2] = {
        {"gfx90[02469c]", "gfx9-generic"},  {"gfx942", "gfx9-4-generic"},
        {"gfx950", "gfx9-4-generic"},       {"gfx101[0-3]", "gfx10-1-generic"},
        {"gfx103[0-6]", "gfx10-3-generic"}, {"gfx11[05][0-3]", "gfx11-generic"},
        {"gfx120[01]", "gfx12-generic"}};
    for (size_t i = 0; i < sizeof families / sizeof families[0]; i++) {
        if (fnmatch(families[i][0], chip, 0) == 0) {
            return families[i][1];
        }
    }
    return NULL;
}

int sim_warp_size(const sim_context *context)
{
    return strncmp(sim_target(context->vendor, context->index), "gfx9", 4) == 0 ? 64 : 32;
}

int sim_version(int usual)
{
    const char *given = getenv("TENON_SIM_VERSION");
    return given ? (int)strtol(given, NULL, 10) : usual;
}

size_t sim_memory_bytes(void)
{
    const char *given = getenv("TENON_SIM_MEMORY");
    return given ? strtoull(given, NULL, 10) : (size_t)16 << 30;
}

bool sim_uuids_are(const char *kind)
{
    const char *given = getenv("TENON_SIM_UUIDS");
    return given && strcmp(given, kind) == 0;
}

int sim_name(sim_vendor vendor, int index, char *name, int size)
{
    if (!sim_primary(vendor, index) || size <= 0) {
        return size <= 0 ? SIM_INVALID_VALUE : SIM_INVALID_DEVICE;
    }
    snprintf(name, (size_t)size, "Stand-in %s%s", sim_target(vendor, index),
             vendor == SIM_CUDA && sim_uuids_are("mig") ? " MIG 1g.5gb" : "");
    return SIM_OK;
}

/* NVIDIA's are 16 bytes, and AMD's are 16 hex digits, or XX on a card without an id. */
void sim_uuid(sim_vendor vendor, int index, char bytes[16])
{
    for (int i = 0; i < 16; i++) {
        bytes[i] = (char)(vendor == SIM_CUDA ? i * 17 : "0123456789abcdef"[i]);
    }
    bytes[15] = (char)(vendor == SIM_CUDA ? index : '0' + index);
    if (vendor == SIM_HIP && sim_uuids_are("none")) {
        strncpy(bytes, "XX", 16);
    }
}
