#include "doctor_probe.h"
#include "device_facts.h"
#include "doctor_kernel.h"
#include "frame/child.h"
#include "frame/escape.h"
#include "frame/output.h"

#include <stdlib.h>
#include <string.h>
#include <tenon/plugin.h>

/* The child sends fields as it learns them, and `step` before anything that could end it. */
typedef struct probe {
    json_t *findings;
    tn_runtime *runtime;
    int32_t index;
    const arguments *given;
    const json_t *backends;
} probe;

static void merge(void *context, json_t *message)
{
    json_object_update(((probe *)context)->findings, message);
}

static void set_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, json_text(text));
}

static json_t *describe_record(tn_runtime *runtime, int32_t index)
{
    static const char *const states[] = {"broken", "broken",    "disabled",
                                         "ready",  "no_device", "broken"};
    static const char *const stages[] = {"none",  "config", "find", "link", "entry",
                                         "table", "create", "list", "done"};
    tn_backend_record record = backend_record(runtime, index);
    json_t *abi = record.abi
                      ? json_sprintf("%u.%u", TN_ABI_MAJOR(record.abi), TN_ABI_MINOR(record.abi))
                      : json_null();
    json_t *fields =
        json_pack("{s:s, s:s, s:s, s:i, s:o}", "name", record.name, "state", states[record.state],
                  "stage", stages[record.stage], "priority", record.priority, "abi", abi);
    set_text(fields, "library", record.library);
    set_text(fields, "description", record.description);
    set_text(fields, "reason", record.reason);
    set_text(fields, "advice", record.advice);
    return fields;
}

static tn_status try_round_trip(tn_device *device)
{
    const float sent[] = {1, -2, 3.5F};
    unsigned char back[sizeof sent] = {0};
    if (!(tn_device_dtype_usage(device, TN_F32) & TN_USAGE_STORAGE)) {
        return TN_OK;
    }
    tn_tensor *tensor = tn_from_bytes(sent, sizeof sent, TN_SHAPE(3), TN_OPTIONS(.device = device));
    tn_status status = tn_to_bytes(tensor, back, sizeof back);
    tn_release(tensor);
    if (status == TN_OK && memcmp((const void *)sent, back, sizeof back) != 0) {
        return tn_set_error(TN_ERR_PLUGIN, "%s gives back other bytes than it was sent",
                            tn_device_name(device));
    }
    return status;
}

static void examine_device(tn_backend *backend, int32_t index, json_t *devices)
{
    json_t *name = json_sprintf("%s:%d", tn_backend_name(backend), index);
    child_send(json_pack("{s:s+}", "step", "using ", json_string_value(name)));
    tn_device *device = tn_backend_device(backend, index);
    tn_status status = device ? try_round_trip(device) : tn_last_status();
    kernel_trial trial = status == TN_OK ? kernel_trial_choose(device) : (kernel_trial){0};
    if (trial.answer) {
        child_send(json_pack("{s:s+++}", "step", "running ", trial.name, ", on ",
                             json_string_value(name)));
        status = kernel_trial_run(&trial, device);
        /* A kernel may decline so small a call where nothing else may run it. */
        trial.answer = status == TN_ERR_UNSUPPORTED_OP ? NULL : trial.answer;
        status = trial.answer ? status : TN_OK;
    }
    json_t *error = json_text(status == TN_OK ? NULL : tn_last_error());
    json_t *facts = device ? device_facts(device) : json_object();
    json_object_set_new(facts, "name", name);
    json_object_set_new(facts, "error", error);
    set_text(facts, "kernel", trial.answer ? trial.name : NULL);
    json_array_append_new(devices, facts);
    child_send(json_pack("{s:O}", "devices", devices));
    /* A device that is absent or full is no fault of the plugin's. */
    if (status != TN_OK && status != TN_ERR_NO_DEVICE && status != TN_ERR_OUT_OF_MEMORY) {
        child_send(json_pack("{s:s, s:s}", "state", "broken", "advice",
                             status == TN_ERR_CONFIG ? "correct that key"
                                                     : "report this to the plugin's author"));
    }
}

static void examine_backend(void *context)
{
    const probe *job = context;
    child_send(json_pack("{s:s}", "step", "loading"));
    tn_backend *backend =
        tn_runtime_backend(job->runtime, backend_record(job->runtime, job->index).name);
    json_t *record = describe_record(job->runtime, job->index);
    if (!backend && !*json_field(record, "reason")) {
        set_text(record, "reason", tn_last_error());
    }
    child_send(record);
    json_t *devices = json_array();
    for (int32_t i = 0; backend && i < tn_backend_device_count(backend); i++) {
        examine_device(backend, i, devices);
    }
    json_decref(devices);
    child_send(json_pack("{s:s}", "step", "closing"));
    tn_runtime_release(job->runtime);
}

json_t *probe_backend(tn_runtime *runtime, int32_t index, double timeout)
{
    probe job = {.findings = describe_record(runtime, index), .runtime = runtime, .index = index};
    json_object_set_new(job.findings, "devices", json_array());
    child_result result = child_run(&(child_job){
        .work = examine_backend, .receive = merge, .context = &job, .timeout = timeout});
    bool fatal = result.ending != CHILD_FINISHED;
    if (fatal) {
        const char *step = json_field(job.findings, "step");
        json_object_set_new(
            job.findings, "reason",
            json_sprintf("the plugin %s%s%s", result.text, *step ? " while " : "", step));
        set_text(job.findings, "state", "broken");
        set_text(job.findings, "advice",
                 "set 'enabled = false' in its section, since any program that loads it will fare "
                 "the same, and report this to its author");
    }
    json_object_set_new(job.findings, "fatal", json_boolean(fatal));
    json_object_del(job.findings, "step");
    return job.findings;
}

static void ignore_log(void *context, tn_log_level level, const char *message)
{
    (void)context, (void)level, (void)message;
}

static void examine_choice(void *context)
{
    tn_set_log_callback(ignore_log, NULL); /* every warning has been shown by now */
    const probe *job = context;
    size_t backend_count = json_array_size(job->backends);
    tn_config_entry *overrides = must(calloc(backend_count + 1, sizeof *overrides));
    json_t *sections = json_array();
    int count = 0;
    for (size_t i = 0; i < backend_count; i++) {
        const json_t *backend = json_array_get(job->backends, i);
        if (json_is_true(json_object_get(backend, "fatal"))) {
            json_t *section = json_sprintf("backend.%s", json_field(backend, "name"));
            overrides[count++] = (tn_config_entry){.size = sizeof *overrides,
                                                   .section = json_string_value(section),
                                                   .key = "enabled",
                                                   .value = "false",
                                                   .source = "tenon doctor"};
            json_array_append_new(sections, section);
        }
    }
    /* The config may have come through a pipe, so it is read again only if it has to be. */
    tn_runtime *runtime = count ? open_runtime_with(job->given, overrides, count) : job->runtime;
    const tn_device *device = tn_runtime_device(runtime, NULL);
    child_send(json_pack("{s:o}", device ? "chosen" : "error",
                         json_text(device ? tn_device_name(device) : tn_last_error())));
    json_decref(sections);
    free(overrides);
}

json_t *probe_choice(const arguments *given, tn_runtime *runtime, const json_t *backends,
                     double timeout)
{
    probe job = {.findings = json_pack("{s:n, s:n}", "chosen", "error"),
                 .runtime = runtime,
                 .given = given,
                 .backends = backends};
    child_result result = child_run(&(child_job){
        .work = examine_choice, .receive = merge, .context = &job, .timeout = timeout});
    if (result.ending != CHILD_FINISHED) {
        json_object_set_new(job.findings, "chosen", json_null());
        json_object_set_new(job.findings, "error", json_sprintf("a plugin %s", result.text));
    }
    return job.findings;
}
