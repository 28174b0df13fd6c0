/* Opening a file by its contents, and closing it. */
#include "open.h"
#include "foreign.h"
#include "formats.h"
#include "gguf/gguf.h"
#include "message.h"
#include "npz/npz.h"
#include "safetensors/shards.h"

#include <stdlib.h>
#include <string.h>

/* For a file that failed as safetensors: replaces that failure if it is no such file at all. */
static tn_status name_other_format(const tn_file *file, const char *start, size_t bytes)
{
    bool has_length = bytes >= 8 && read_little_endian(start + 4, 4) == 0;
    if (has_length && bytes > 8 && start[8] == '{') {
        return failed();
    }
    const char *name = foreign_format(start, bytes);
    if (format_of_extension(file->path) == TN_FORMAT_NPY) {
        return malformed("expected a .npy file, which starts with the magic \\x93NUMPY, got %s",
                         name ? name : "one of an unknown format");
    }
    if (name) {
        return malformed(EXPECTED_A_TENSOR_FILE ", got %s", name);
    }
    bool is_cut_short = has_length && read_little_endian(start, 4) > file->source->size - 8;
    if (is_cut_short && bytes > 8) {
        return malformed(EXPECTED_A_TENSOR_FILE ", got one of an unknown format: it starts neither "
                                                "with a magic nor with a length and a JSON header");
    }
    if (has_length || bytes < 8) {
        return failed();
    }
    return malformed(EXPECTED_A_TENSOR_FILE
                     ", got one of an unknown format: it starts neither with a magic nor with the "
                     "length of a header of at most %d bytes",
                     FILE_MAX_HEADER);
}

static bool starts_with(const char *start, size_t bytes, const char *magic)
{
    return bytes >= strlen(magic) && memcmp(start, magic, strlen(magic)) == 0;
}

/* A member's signature is also a length that a safetensors header may have. */
static bool is_zip_archive(const char *start, size_t bytes)
{
    bool has_length = bytes >= 8 && read_little_endian(start + 4, 4) == 0;
    return starts_with(start, bytes, "PK\5\6") ||
           (starts_with(start, bytes, "PK\3\4") && !has_length);
}

static tn_status read_archive(tn_file *file, const char *start, size_t bytes)
{
    tn_status status = npz_read_header(file);
    const char *name = status == TN_DECLINED ? foreign_format(start, bytes) : NULL;
    return status == TN_DECLINED
               ? malformed(EXPECTED_A_TENSOR_FILE ", got %s", name ? name : "a ZIP archive")
               : status;
}

static tn_status read_header(tn_file *file, bool with_parts)
{
    if (file->source->size == 0) {
        return malformed(EXPECTED_A_TENSOR_FILE ", got an empty one");
    }
    char start[FOREIGN_SAMPLE_BYTES];
    size_t bytes = file->source->size < sizeof start ? file->source->size : sizeof start;
    if (source_read(file->source, 0, bytes, start) != TN_OK) {
        return failed();
    }
    if (starts_with(start, bytes, NPY_MAGIC)) {
        file->format = TN_FORMAT_NPY;
        return npy_read_header(file);
    }
    if (starts_with(start, bytes, GGUF_MAGIC)) {
        file->format = TN_FORMAT_GGUF;
        tn_status status = gguf_read_header(file);
        return status == TN_OK && with_parts ? gguf_join_parts(file) : status;
    }
    if (is_zip_archive(start, bytes)) {
        file->format = TN_FORMAT_NPZ;
        return read_archive(file, start, bytes);
    }
    file->format = TN_FORMAT_SAFETENSORS;
    tn_status status = with_parts ? shards_read_index(file, start, bytes) : TN_DECLINED;
    if (status != TN_DECLINED) {
        return status;
    }
    /* safetensors has no magic, and its header's length may look like another format's. */
    status = safetensors_read_header(file);
    return status == TN_ERR_FORMAT ? name_other_format(file, start, bytes) : status;
}

static tn_status open_into(tn_file *file, const char *path, bool with_parts)
{
    file->path = strdup(path);
    if (!file->path) {
        return out_of_memory();
    }
    file->source = source_open(path);
    if (!file->source || read_header(file, with_parts) != TN_OK) {
        return failed();
    }
    source_settle(file->source, path, format_is_used_in_place(file->format));
    return TN_OK;
}

static tn_file *open_file(const char *path, bool with_parts)
{
    tn_file *file = calloc(1, sizeof *file);
    if ((file ? open_into(file, path, with_parts) : out_of_memory()) != TN_OK) {
        tn_file_close(file);
        return NULL;
    }
    return file;
}

tn_file *open_alone(const char *path)
{
    return open_file(path, false);
}

tn_file *tn_file_open(const char *path)
{
    if (!path) {
        tn_set_error(TN_ERR_INVALID_ARGUMENT, "expected the path of a file, got NULL");
        return NULL;
    }
    tn_file *file = open_file(path, true);
    if (!file) {
        blame_path(path);
    }
    return file;
}

static void close_alone(tn_file *file)
{
    for (int64_t i = 0; i < file->count; i++) {
        if (file->entries[i]) {
            free(file->entries[i]->values);
            free(file->entries[i]->scales);
        }
        free(file->entries[i]);
    }
    for (int64_t i = 0; i < file->metadata_count; i++) {
        free((void *)file->metadata[i].key);
    }
    for (int64_t i = 0; i < file->array_count; i++) {
        free(file->arrays[i].data);
    }
    source_close(file->source);
    free(file->entries);
    free(file->by_name);
    free(file->metadata);
    free(file->arrays);
    free(file->path);
    free(file);
}

void tn_file_close(tn_file *file)
{
    while (file) {
        tn_file *next = file->next_part;
        close_alone(file);
        file = next;
    }
}
