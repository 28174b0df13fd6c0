#include "device_facts.h"
#include "frame/escape.h"

json_t *device_facts(const tn_device *device)
{
    tn_device_info info = {.size = sizeof info};
    if (tn_device_describe(device, &info) != TN_OK) {
        return json_object();
    }
    tn_policy policy = tn_device_policy(device);
    uint64_t memory = info.memory_bytes < INT64_MAX ? info.memory_bytes : INT64_MAX;
    return json_pack(
        "{s:s, s:s, s:i, s:o, s:o, s:I, s:b, s:s, s:s, s:s, s:b}", "name", tn_device_name(device),
        "backend", tn_backend_name(tn_device_backend(device)), "index", info.index, "model",
        json_text(info.model), "uuid", json_text(info.uuid), "memory_bytes", (json_int_t)memory,
        "host_memory", info.host_memory, "float_dtype",
        tn_dtype_name(policy.float_dtype ? policy.float_dtype : TN_F32), "int_dtype",
        tn_dtype_name(policy.int_dtype ? policy.int_dtype : TN_I32), "precision",
        tn_precision_name(tn_device_precision(device)), "isolated", info.helper_process != 0);
}

const char *isolation_note(const json_t *facts)
{
    return json_is_true(json_object_get(facts, "isolated")) ? ", isolated" : "";
}

tn_backend_record backend_record(tn_runtime *runtime, int32_t index)
{
    tn_backend_record record = {.size = sizeof record};
    if (tn_runtime_backend_record(runtime, index, &record) != TN_OK) {
        record.name = record.library = record.description = record.reason = record.advice = "";
    }
    return record;
}
