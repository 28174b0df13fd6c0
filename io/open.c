/* Opening a file by its contents, and closing it. */
#include "file.h"
#include "foreign.h"
#include "formats.h"
#include "message.h"
#include "safetensors.h"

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
        return malformed("expected a .npy or safetensors file, got %s", name);
    }
    bool is_cut_short = has_length && read_little_endian(start, 4) > file->source->size - 8;
    if (is_cut_short && bytes > 8) {
        return malformed("expected a .npy or safetensors file, got one of an unknown format: it "
                         "starts neither with \\x93NUMPY nor with a length and a JSON header");
    }
    if (has_length || bytes < 8) {
        return failed();
    }
    return malformed("expected a .npy or safetensors file, got one of an unknown format: it starts "
                     "neither with \\x93NUMPY nor with the length of a header of at most %d bytes",
                     SAFETENSORS_MAX_HEADER);
}

static tn_status read_header(tn_file *file)
{
    char start[FOREIGN_SAMPLE_BYTES];
    size_t bytes = file->source->size < sizeof start ? file->source->size : sizeof start;
    if (source_read(file->source, 0, bytes, start) != TN_OK) {
        return failed();
    }
    if (bytes >= strlen(NPY_MAGIC) && memcmp(start, NPY_MAGIC, strlen(NPY_MAGIC)) == 0) {
        file->format = TN_FORMAT_NPY;
        return npy_read_header(file);
    }
    /* safetensors has no magic, and its header's length may look like another format's. */
    file->format = TN_FORMAT_SAFETENSORS;
    tn_status status = safetensors_read_header(file);
    return status == TN_ERR_FORMAT ? name_other_format(file, start, bytes) : status;
}

static tn_status open_into(tn_file *file, const char *path)
{
    file->path = strdup(path);
    if (!file->path) {
        return out_of_memory();
    }
    file->source = source_open(path);
    if (!file->source || read_header(file) != TN_OK) {
        return failed();
    }
    /* NumPy rewrites a .npy file in place, so only safetensors data is safe to use where it is. */
    source_settle(file->source, path, file->format == TN_FORMAT_SAFETENSORS);
    return TN_OK;
}

tn_file *tn_file_open(const char *path)
{
    if (!path) {
        tn_set_error(TN_ERR_INVALID_ARGUMENT, "expected the path of a file, got NULL");
        return NULL;
    }
    tn_file *file = calloc(1, sizeof *file);
    if ((file ? open_into(file, path) : out_of_memory()) != TN_OK) {
        blame_path(path);
        tn_file_close(file);
        return NULL;
    }
    return file;
}

void tn_file_close(tn_file *file)
{
    if (!file) {
        return;
    }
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
    source_close(file->source);
    free(file->entries);
    free(file->by_name);
    free(file->metadata);
    free(file->path);
    free(file);
}
