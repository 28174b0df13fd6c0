#include "model/inputs.h"
#include "frame/output.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What has been read so far. Both arrays go by the index of the model's input. */
typedef struct gathering {
    const arguments *given;
    const model_ports *ports;
    const tn_options *options;
    tn_named_tensor *inputs;
    bool *by_name; /* it came as NAME=FILE */
} gathering;

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

/* The input that a word gives as NAME=FILE, or -1. Names and paths may both hold '=', so of several
 * readings it takes one whose file exists. */
static int32_t input_named_by(const model_ports *ports, const char *word)
{
    int32_t found = -1;
    for (int32_t i = 0; i < ports->input_count; i++) {
        size_t length = strlen(ports->inputs[i].name);
        if (strncmp(word, ports->inputs[i].name, length) == 0 && word[length] == '=') {
            if (exists(word + length + 1)) {
                return i;
            }
            found = i;
        }
    }
    return exists(word) ? -1 : found;
}

static int report_unknown(const model_ports *ports, const char *place, const char *name, int length)
{
    char names[1024] = "";
    for (int32_t i = 0; i < ports->input_count && strlen(names) + 1 < sizeof names; i++) {
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s'%s'", i ? ", " : "", ports->inputs[i].name);
    }
    return report("%s: the model has no input '%.*s'; it takes %s", place, length, name,
                  *names ? names : "none");
}

static int report_repeated(const gathering *so_far, int32_t index)
{
    return usage_error(so_far->given, "the input '%s' is given twice",
                       so_far->ports->inputs[index].name);
}

/* A .npy file's tensor has no name. It is for the only input that has no default. */
static int32_t find_input(const model_ports *ports, const char *name)
{
    int32_t found = -1, matches = 0;
    for (int32_t i = 0; i < ports->input_count; i++) {
        if (*name ? strcmp(ports->inputs[i].name, name) == 0 : !ports->inputs[i].has_default) {
            found = i;
            matches++;
        }
    }
    return matches == 1 ? found : -1;
}

static int take_entry(gathering *so_far, const char *path, const tn_file *file, int64_t position)
{
    tn_file_entry entry = {.size = sizeof entry};
    if (tn_file_entry_at(file, position, &entry) != TN_OK) {
        return report_tenon_error();
    }
    int32_t index = find_input(so_far->ports, entry.name);
    if (index < 0 && !*entry.name) {
        return usage_error(so_far->given, "%s: its tensor has no name; give it as -i NAME=%s", path,
                           path);
    }
    if (index < 0) {
        return report_unknown(so_far->ports, path, entry.name, (int)strlen(entry.name));
    }
    if (so_far->inputs[index].tensor) {
        return so_far->by_name[index] ? EXIT_SUCCESS : report_repeated(so_far, index);
    }
    so_far->inputs[index].tensor = tn_file_copy(file, entry.name, so_far->options);
    return so_far->inputs[index].tensor ? EXIT_SUCCESS : report_tenon_error();
}

static int take_file(gathering *so_far, const char *path)
{
    const char *equals = strrchr(path, '=');
    if (equals && !exists(path) && exists(equals + 1)) {
        return report_unknown(so_far->ports, path, path, (int)(equals - path));
    }
    tn_file *file = tn_file_open(path);
    int status = file ? EXIT_SUCCESS : report_tenon_error();
    for (int64_t i = 0; status == EXIT_SUCCESS && i < tn_file_entry_count(file); i++) {
        status = take_entry(so_far, path, file, i);
    }
    tn_file_close(file);
    return status;
}

static int take_word(gathering *so_far, const char *word)
{
    int32_t index = input_named_by(so_far->ports, word);
    if (index < 0) {
        return take_file(so_far, word);
    }
    if (so_far->by_name[index]) {
        return report_repeated(so_far, index);
    }
    const char *name = so_far->ports->inputs[index].name;
    so_far->by_name[index] = true;
    so_far->inputs[index].tensor = tn_load(word + strlen(name) + 1, so_far->options);
    return so_far->inputs[index].tensor ? EXIT_SUCCESS
                                        : report("input '%s': %s", name, tn_last_error());
}

int read_inputs(const arguments *given, const model_ports *ports, tn_device *device,
                tn_named_tensor *inputs, int32_t *count)
{
    gathering so_far = {.given = given,
                        .ports = ports,
                        .options = TN_OPTIONS(.device = device),
                        .inputs = inputs,
                        .by_name = must(calloc((size_t)ports->input_count + 1, sizeof(bool)))};
    int status = EXIT_SUCCESS;
    for (int i = 0; i < given->flag_count && status == EXIT_SUCCESS; i++) {
        if (strcmp(given->flags[i].flag->name, "--input") == 0) {
            status = take_word(&so_far, given->flags[i].value);
        }
    }
    free(so_far.by_name);
    *count = 0;
    for (int32_t i = 0; i < ports->input_count; i++) {
        if (inputs[i].tensor) {
            inputs[(*count)++] = (tn_named_tensor){ports->inputs[i].name, inputs[i].tensor};
        }
    }
    return status;
}
