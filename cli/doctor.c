#include "commands.h"
#include "device_facts.h"
#include "doctor_probe.h"
#include "frame/escape.h"
#include "frame/output.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_TIMEOUT = 15 };

static void print_field(const char *label, const char *text)
{
    if (*text) {
        char *safe = escape_text(text);
        printf("  %-9s %s\n", label, safe);
        free(safe);
    }
}

static void print_backend(const json_t *backend)
{
    const char *state = json_field(backend, "state");
    print_line("%s: %s", json_field(backend, "name"),
               strcmp(state, "no_device") == 0 ? "no device" : state);
    print_field("library", json_field(backend, "library"));
    print_field("plugin", json_field(backend, "description"));
    print_field("ABI", json_field(backend, "abi"));
    const json_t *devices = json_object_get(backend, "devices");
    for (size_t i = 0; i < json_array_size(devices); i++) {
        const json_t *device = json_array_get(devices, i);
        const char *error = json_field(device, "error");
        const char *kernel = json_field(device, "kernel");
        char *text = *error ? format_text("%s fails: %s", json_field(device, "name"), error)
                            : format_text("%s works: %s%s; ran %s", json_field(device, "name"),
                                          json_field(device, "model"), isolation_note(device),
                                          *kernel ? kernel : "no kernel");
        print_field("device", text);
        free(text);
    }
    print_field("reason", json_field(backend, "reason"));
    print_field("advice", json_field(backend, "advice"));
    putchar('\n');
}

static json_t *list_folders(const arguments *given, const tn_runtime *runtime)
{
    json_t *folders = json_array();
    const char *folder = NULL;
    for (int32_t i = 0; (folder = tn_runtime_drop_in_folder(runtime, i)) != NULL; i++) {
        json_array_append_new(folders, json_text(folder));
        if (!given->json) {
            print_line("%s %s", i ? "             " : "drop-ins from", folder);
        }
    }
    if (!given->json && json_array_size(folders)) {
        putchar('\n');
    }
    return folders;
}

static int conclude(const json_t *backends, const json_t *choice)
{
    int status = EXIT_SUCCESS;
    for (size_t i = 0; i < json_array_size(backends); i++) {
        const json_t *backend = json_array_get(backends, i);
        if (strcmp(json_field(backend, "state"), "broken") == 0) {
            status = report("backend %s is broken", json_field(backend, "name"));
        }
    }
    if (!*json_field(choice, "chosen")) {
        status = report("no device can be chosen: %s", json_field(choice, "error"));
    }
    return status;
}

static int examine(const arguments *given, tn_runtime *runtime, double timeout)
{
    json_t *folders = list_folders(given, runtime);
    json_t *backends = json_array();
    bool any_fatal = false;
    for (int32_t i = 0; i < tn_runtime_backend_count(runtime); i++) {
        json_t *backend = probe_backend(runtime, i, timeout);
        any_fatal |= json_is_true(json_object_get(backend, "fatal"));
        if (!given->json) {
            print_backend(backend);
        }
        json_array_append_new(backends, backend);
    }
    json_t *result = probe_choice(given, runtime, backends, timeout);
    if (!given->json && *json_field(result, "chosen")) {
        print_line("chosen device: %s%s", json_field(result, "chosen"),
                   any_fatal ? " (once each plugin that crashes or hangs is disabled)" : "");
    }
    int status = conclude(backends, result);
    json_object_set_new(result, "ok", json_boolean(status == EXIT_SUCCESS));
    json_object_set_new(result, "backends", backends);
    json_object_set_new(result, "drop_in_folders", folders);
    given->json ? print_json(result) : json_decref(result);
    return status;
}

static int run(const arguments *given)
{
    double timeout = DEFAULT_TIMEOUT;
    if (!flag_seconds(given, "--timeout", &timeout)) {
        return EXIT_USAGE;
    }
    tn_runtime *runtime = open_runtime(given);
    if (!runtime) {
        if (given->json) {
            print_json(json_pack("{s:n, s:o, s:b, s:[]}", "chosen", "error",
                                 json_text(tn_last_error()), "ok", false, "backends"));
        }
        return report_tenon_error();
    }
    int status = examine(given, runtime, timeout);
    tn_runtime_release(runtime);
    return status;
}

const command doctor_command = {
    .name = "doctor",
    .summary = "load each backend, and say what happened and what to do",
    .details =
        "Each backend loads in a child process, so a plugin that crashes or hangs is named.\n"
        "Each device is opened, some bytes are sent to it and back, and one of its kernels is\n"
        "run. The command fails if a plugin is broken or no device can be chosen; absent\n"
        "hardware is no failure.",
    .flags = (const flag[]){{"--timeout", NULL, "SECONDS",
                             "how long one step may take before it counts as hung (default 15)"},
                            {0}},
    .run = run,
};
