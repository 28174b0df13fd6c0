#include "check/harness/room.h"

#include "check/harness/footprint.h"
#include "frame/output.h"

static int64_t least(int64_t room, uint64_t limit)
{
    return limit > 0 && limit < (uint64_t)room ? (int64_t)limit : room;
}

static tn_status fit(int64_t bytes, int64_t room, const char *where)
{
    if (bytes <= room - room / 8) {
        return TN_OK;
    }
    return tn_set_error(TN_DECLINED, "it needs %s of memory and some to spare, and the %s has %s",
                        format_size((uint64_t)bytes).text, where, format_size((uint64_t)room).text);
}

tn_status room_check(const device_pair *pair, int64_t bytes)
{
    tn_device_info own = {.size = sizeof own}, host = {.size = sizeof host};
    tn_memory_stats stats = {.size = sizeof stats};
    if (tn_device_trim(pair->device) != TN_OK || tn_device_describe(pair->device, &own) != TN_OK ||
        tn_device_describe(pair->reference, &host) != TN_OK ||
        tn_device_memory_stats(pair->device, &stats) != TN_OK) {
        return tn_last_status();
    }
    tn_status status = fit(bytes, least(least(INT64_MAX, own.memory_bytes), stats.limit), "device");
    return status == TN_OK ? fit(bytes, least(footprint_room(), host.memory_bytes), "host")
                           : status;
}

tn_status room_conclude(const device_pair *pair, tn_status status)
{
    if (status == TN_ERR_OUT_OF_MEMORY) {
        status = tn_set_error(TN_DECLINED, "%s", tn_last_error());
    }
    tn_status trimmed = tn_device_trim(pair->device);
    return status == TN_OK ? trimmed : status;
}
