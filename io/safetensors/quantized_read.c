#include "message.h"
#include "safetensors/quantized.h"
#include "safetensors/safetensors.h"
#include "json/reader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SCHEME_TEXT = 4096 };

/* NULL if the file has no such tensor, or it is already a part of another. */
static entry *find_part(const tn_file *file, const char *name, const char *suffix)
{
    char *full = NULL;
    if (asprintf(&full, "%s%s", name, suffix) < 0) {
        (void)out_of_memory();
        return NULL;
    }
    int64_t index = tn_file_find(file, full);
    entry *part = index < 0 ? NULL : file->entries[index];
    if (!part || part->values) {
        (void)malformed("it is quantized, and lacks its part '%s'", shown(full).text);
        part = NULL;
    }
    free(full);
    return part;
}

static tn_scheme find_scheme(const char *name)
{
    tn_scheme scheme = TN_SCHEME_COUNT - 1;
    while (scheme != TN_SCHEME_NONE && strcmp(tn_scheme_name(scheme), name) != 0) {
        scheme--;
    }
    return scheme;
}

static entry *read_description(const char *name, const json_t *description)
{
    const char *scheme = json_string_value(json_object_get(description, "scheme"));
    const json_t *axis = json_object_get(description, "axis");
    const json_t *block = json_object_get(description, "block");
    const json_t *shape = json_object_get(description, "shape");
    const json_t *bits = json_object_get(description, "bits");
    int32_t rank = (int32_t)json_array_size(shape);
    entry *joined = entry_new(name, scheme ? scheme : "", rank);
    if (!joined) {
        return NULL;
    }
    if (!scheme || !safetensors_read_sizes(shape, joined->dims) || !json_is_integer(axis) ||
        json_integer_value(axis) < 0 || json_integer_value(axis) >= rank ||
        !json_is_integer(block) || json_integer_value(block) < 0) {
        (void)malformed(
            "expected its metadata to be JSON with a scheme, an axis, a block and a shape");
        free(joined);
        return NULL;
    }
    if (bits && (json_integer_value(bits) < 1 || json_integer_value(bits) > 64)) {
        (void)malformed("expected a whole number from 1 to 64 as the bits in its metadata");
        free(joined);
        return NULL;
    }
    joined->quantization = (tn_quantization){.size = sizeof(tn_quantization),
                                             .scheme = find_scheme(scheme),
                                             .axis = (int32_t)json_integer_value(axis),
                                             .block = json_integer_value(block),
                                             .bits = (int32_t)json_integer_value(bits)};
    joined->dtype = joined->quantization.scheme ? TN_QFLOAT : TN_DTYPE_NONE;
    return joined;
}

static void complete(tn_quantization *format, const entry *scales)
{
#define DEFAULT_BITS(id, name, number, bits, values, scales) [number] = (bits),
    static const int32_t default_bits[TN_SCHEME_COUNT] = {TN_SCHEME_TABLE(DEFAULT_BITS)};
#undef DEFAULT_BITS
    if (format->scheme) {
        format->bits = format->bits ? format->bits : default_bits[format->scheme];
        format->scale_dtype = scales->dtype;
    }
}

static tn_status join(tn_file *file, const char *name, const char *text)
{
    entry *values = find_part(file, name, "");
    entry *scales = values ? find_part(file, name, QUANTIZED_SCALES_SUFFIX) : NULL;
    if (!scales) {
        return failed();
    }
    json_t *description = json_reader_load(text, strnlen(text, MAX_SCHEME_TEXT), 0, NULL);
    if (!description && errno == ENOMEM) {
        return out_of_memory();
    }
    entry *joined = read_description(name, description);
    json_decref(description);
    if (!joined) {
        return failed();
    }
    joined->values = values;
    joined->scales = scales;
    complete(&joined->quantization, scales);
    joined->bytes = values->bytes + scales->bytes;
    file->entries[values->index] = joined;
    file->entries[scales->index] = NULL;
    return TN_OK;
}

static const char *quantized_name(tn_metadata pair)
{
    size_t length = sizeof QUANTIZED_KEY_PREFIX - 1;
    return strncmp(pair.key, QUANTIZED_KEY_PREFIX, length) == 0 ? pair.key + length : NULL;
}

static void drop_what_was_joined(tn_file *file)
{
    int64_t kept = 0;
    for (int64_t i = 0; i < file->count; i++) {
        if (file->entries[i]) {
            file->entries[i]->index = kept;
            file->entries[kept++] = file->entries[i];
        }
    }
    file->count = kept;
    kept = 0;
    for (int64_t i = 0; i < file->metadata_count; i++) {
        if (quantized_name(file->metadata[i])) {
            free((void *)file->metadata[i].key);
        } else {
            file->metadata[kept++] = file->metadata[i];
        }
    }
    file->metadata_count = kept;
}

tn_status quantized_join_entries(tn_file *file)
{
    bool any = false;
    for (int64_t i = 0; i < file->metadata_count; i++) {
        const char *name = quantized_name(file->metadata[i]);
        if (name && join(file, name, file->metadata[i].value) != TN_OK) {
            blame_tensor(name);
            return failed();
        }
        any = any || name;
    }
    if (!any) {
        return TN_OK;
    }
    drop_what_was_joined(file);
    return file_build_indices(file);
}
