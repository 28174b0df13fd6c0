#include "commands.h"
#include "device_facts.h"
#include "frame/escape.h"
#include "frame/output.h"

#include <stdlib.h>

static void add_devices(json_t *list, tn_runtime *runtime, int32_t index, const tn_device *chosen)
{
    tn_backend_record before = backend_record(runtime, index);
    tn_backend *backend = tn_runtime_backend(runtime, before.name);
    if (!backend) {
        /* The choice has already spoken of the backends that it tried. */
        if (before.state == TN_BACKEND_UNLOADED && tn_last_status() != TN_ERR_NO_DEVICE) {
            report("warning: %s", tn_last_error());
        }
        return;
    }
    for (int32_t i = 0; i < tn_backend_device_count(backend); i++) {
        const tn_device *device = tn_backend_device(backend, i);
        if (device) {
            json_t *facts = device_facts(device);
            json_object_set_new(facts, "chosen", json_boolean(device == chosen));
            json_array_append_new(list, facts);
        } else if (before.state == TN_BACKEND_UNLOADED) {
            report("warning: %s", tn_last_error());
        }
    }
}

static void print_devices(const json_t *list)
{
    json_t *table = json_array();
    table_row(table, "  DEVICE\tMODEL\tMEMORY\tDEFAULTS\tPRECISION\tUUID");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *device = json_array_get(list, i);
        uint64_t memory = (uint64_t)json_integer_value(json_object_get(device, "memory_bytes"));
        char *model = escape_text(json_field(device, "model"));
        const char *uuid = json_field(device, "uuid");
        table_row(table, "%c %s\t%s%s\t%s\t%s, %s\t%s\t%s",
                  json_is_true(json_object_get(device, "chosen")) ? '*' : ' ',
                  json_field(device, "name"), model, isolation_note(device),
                  memory ? format_size(memory).text : "-", json_field(device, "float_dtype"),
                  json_field(device, "int_dtype"), json_field(device, "precision"),
                  *uuid ? uuid : "-");
        free(model);
    }
    print_table(table);
}

static int list_devices(const arguments *given, tn_runtime *runtime)
{
    const tn_device *chosen = tn_runtime_device(runtime, NULL);
    int status = chosen ? EXIT_SUCCESS : report_tenon_error();
    json_t *list = json_array();
    for (int32_t i = 0; i < tn_runtime_backend_count(runtime); i++) {
        add_devices(list, runtime, i, chosen);
    }
    if (given->json) {
        print_json(json_pack("{s:O, s:s?}", "devices", list, "chosen",
                             chosen ? tn_device_name(chosen) : NULL));
    } else if (json_array_size(list)) {
        print_devices(list);
    }
    json_decref(list);
    return status;
}

static int run(const arguments *given)
{
    return with_runtime(given, list_devices);
}

const command devices_command = {
    .name = "devices",
    .summary = "list each device that opens, and mark the chosen one",
    .details = "The device with a '*' is the one that programs use. The command fails if none can\n"
               "be chosen; 'tenon doctor' then says what to do.",
    .run = run,
};
