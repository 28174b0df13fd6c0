#include "commands.h"
#include "frame/escape.h"
#include "frame/output.h"
#include "metadata_text.h"
#include "model/describe.h"
#include "shape_text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <tenon/io.h>

static bool is_supported(const tn_file_entry *entry)
{
    return entry->dtype != TN_DTYPE_NONE && entry->rank <= TN_MAX_RANK;
}

static const char *dtype_text(const tn_file_entry *entry)
{
    return entry->dtype ? tn_dtype_name(entry->dtype) : entry->stored_dtype;
}

static const char *format_word(tn_format format)
{
    static const char *const words[] = {[TN_FORMAT_NPY] = "npy",
                                        [TN_FORMAT_SAFETENSORS] = "safetensors",
                                        [TN_FORMAT_GGUF] = "gguf",
                                        [TN_FORMAT_NPZ] = "npz"};
    return words[format];
}

/* Whether the file has a name of its own for the entry's way of quantizing, as GGUF does. */
static bool has_own_type(const tn_file_entry *entry)
{
    return entry->scheme && strcmp(entry->stored_dtype, tn_scheme_name(entry->scheme)) != 0;
}

static void add_object(json_t *list, const tn_file_entry *entry, const char *opened)
{
    json_t *object =
        json_pack("{s:o, s:o, s:o, s:I, s:b}", "name", json_text(entry->name), "dtype",
                  json_text(dtype_text(entry)), "shape", shape_json(entry->rank, entry->dims),
                  "bytes", (json_int_t)entry->bytes, "supported", is_supported(entry));
    if (entry->scheme) {
        json_object_update_new(object, json_pack("{s:s, s:i, s:i, s:I, s:o}", "scheme",
                                                 tn_scheme_name(entry->scheme), "bits", entry->bits,
                                                 "axis", entry->axis, "block",
                                                 (json_int_t)entry->block, "scale_dtype",
                                                 json_text(tn_dtype_name(entry->scale_dtype))));
    }
    if (has_own_type(entry)) {
        json_object_set_new(object, "stored_dtype", json_text(entry->stored_dtype));
    }
    if (strcmp(entry->path, opened) != 0) {
        json_object_set_new(object, "file", json_text(entry->path));
    }
    json_array_append_new(list, object);
}

static void add_row(json_t *table, const tn_file_entry *entry)
{
    char *name = escape_text(*entry->name ? entry->name : "-");
    char *dtype = escape_text(has_own_type(entry) ? entry->stored_dtype : dtype_text(entry));
    char *shape = shape_text(entry->rank, entry->dims);
    char bits[24] = "";
    if (tn_scheme_has_codes(entry->scheme)) {
        snprintf(bits, sizeof bits, ", %d bits", entry->bits);
    }
    char note[112] = "";
    if (entry->scheme) {
        snprintf(note, sizeof note, "%s%s, block %" PRId64 ", axis %d",
                 tn_scheme_name(entry->scheme), bits, entry->block, entry->axis);
    }
    table_row(table, "%s\t%s\t%s\t%s\t%s", name, dtype, shape, format_size(entry->bytes).text,
              is_supported(entry) ? note : "(unsupported)");
    free(shape);
    free(dtype);
    free(name);
}

static void print_metadata(const tn_file *file)
{
    for (int64_t i = 0; i < tn_file_metadata_count(file); i++) {
        tn_metadata pair = tn_file_metadata_at(file, i);
        char *key = escape_text(pair.key);
        char *preview = metadata_preview(file, pair);
        char *value = escape_text(preview);
        printf("%s  %s = %s\n", i ? "" : "\nMETADATA\n", key, value);
        free(value);
        free(preview);
        free(key);
    }
}

static json_t *describe_metadata(const tn_file *file)
{
    json_t *object = json_object();
    for (int64_t i = 0; i < tn_file_metadata_count(file); i++) {
        tn_metadata pair = tn_file_metadata_at(file, i);
        json_t *key = json_text(pair.key);
        char *preview = metadata_preview(file, pair);
        json_object_set_new(object, json_string_value(key), json_text(preview));
        free(preview);
        json_decref(key);
    }
    return object;
}

static int list_contents(const arguments *given, const tn_file *file)
{
    json_t *rows = json_array();
    int64_t count = tn_file_entry_count(file);
    if (!given->json && count) {
        table_row(rows, "NAME\tDTYPE\tSHAPE\tSIZE");
    }
    uint64_t bytes = 0;
    for (int64_t i = 0; i < count; i++) {
        tn_file_entry entry = {.size = sizeof entry};
        if (tn_file_entry_at(file, i, &entry) != TN_OK) {
            json_decref(rows);
            return report_tenon_error();
        }
        bytes += entry.bytes;
        given->json ? add_object(rows, &entry, given->operands[0]) : add_row(rows, &entry);
    }
    const char *format = format_word(tn_file_format(file));
    if (given->json) {
        print_json(json_pack("{s:s, s:o, s:o}", "format", format, "tensors", rows, "metadata",
                             describe_metadata(file)));
        return EXIT_SUCCESS;
    }
    printf("%s, %" PRId64 " tensor%s, %s\n%s", format, count, count == 1 ? "" : "s",
           format_size(bytes).text, count ? "\n" : "");
    print_table(rows);
    print_metadata(file);
    return EXIT_SUCCESS;
}

static bool has_onnx_extension(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, ".onnx") == 0;
}

/* For a file that is no tensor file. If it is no model either, the failure that is shown is that of
 * the format which it seems meant to have. */
static int list_model(const arguments *given)
{
    const char *path = given->operands[0];
    char *as_tensor_file = format_text("%s", tn_last_error());
    bool seems_model = has_onnx_extension(path) || strstr(as_tensor_file, "got an ONNX model");
    tn_onnx_model *model = tn_onnx_inspect(path);
    int status = model ? describe_model(model, given->json)
                       : report("%s", seems_model ? tn_last_error() : as_tensor_file);
    tn_onnx_close(model);
    free(as_tensor_file);
    return status;
}

static int run(const arguments *given)
{
    tn_file *file = tn_file_open(given->operands[0]);
    if (!file) {
        return tn_last_status() == TN_ERR_FORMAT ? list_model(given) : report_tenon_error();
    }
    int status = list_contents(given, file);
    tn_file_close(file);
    return status;
}

const command inspect_command = {
    .name = "inspect",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "list what a tensor file or an ONNX model holds",
    .details =
        "For .npy, .npz, safetensors, the index of safetensors shards and GGUF, it lists the\n"
        "names, dtypes and shapes. Only the first items of an array in the metadata are\n"
        "shown. For an ONNX model it lists the inputs, outputs and ops, and what Tenon\n"
        "lacks. The whole description is checked, and no device is used.",
    .run = run,
};
