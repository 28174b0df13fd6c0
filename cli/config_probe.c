#include "config_probe.h"
#include "device_facts.h"
#include "frame/child.h"
#include "frame/escape.h"

typedef struct key_probe {
    tn_runtime *runtime;
    int32_t index;
    json_t *findings;
    bool has_answered;
} key_probe;

static json_t *describe_key(const tn_backend_key *key)
{
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "key", json_text(key->name), "value",
                     json_text(key->value), "default", json_text(key->default_value), "accepts",
                     json_text(key->accepts), "summary", json_text(key->summary));
}

static void send_keys(void *context)
{
    const key_probe *probe = context;
    tn_runtime *runtime = probe->runtime;
    tn_runtime_backend(runtime, backend_record(runtime, probe->index).name);
    tn_backend_record record = backend_record(runtime, probe->index);
    /* One that lacks only its hardware has read its keys, if it came as far as looking for that. */
    bool is_complete = record.state == TN_BACKEND_READY ||
                       (record.state == TN_BACKEND_NO_DEVICE && record.stage == TN_STAGE_LIST);
    json_t *problem = json_text(is_complete      ? NULL
                                : *record.reason ? record.reason
                                                 : tn_last_error());
    json_t *keys = json_array();
    tn_backend_key key = {.size = sizeof key};
    for (int32_t i = 0; i < record.key_count; i++) {
        if (tn_runtime_backend_key(runtime, probe->index, i, &key) == TN_OK) {
            json_array_append_new(keys, describe_key(&key));
        }
    }
    child_send(json_pack("{s:o, s:o}", "problem", problem, "keys", keys));
    tn_runtime_release(runtime);
}

static void take_keys(void *context, json_t *message)
{
    key_probe *probe = context;
    probe->has_answered = json_object_update(probe->findings, message) == 0;
}

json_t *probe_plugin_keys(tn_runtime *runtime, double timeout)
{
    json_t *plugins = json_array();
    for (int32_t i = 0; i < tn_runtime_backend_count(runtime); i++) {
        tn_backend_record record = backend_record(runtime, i);
        if (record.state == TN_BACKEND_DISABLED) {
            continue;
        }
        key_probe probe = {.runtime = runtime, .index = i};
        probe.findings =
            json_pack("{s:s+, s:n, s:[]}", "section", "backend.", record.name, "problem", "keys");
        child_result result = child_run(&(child_job){
            .work = send_keys, .receive = take_keys, .context = &probe, .timeout = timeout});
        if (!probe.has_answered) {
            json_object_set_new(probe.findings, "problem", json_sprintf("it %s", result.text));
        }
        json_array_append_new(plugins, probe.findings);
    }
    return plugins;
}
