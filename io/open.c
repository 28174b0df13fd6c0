/* Opening a file by its contents, and closing it. */
#include "file.h"
#include "formats.h"
#include "message.h"

#include <stdlib.h>
#include <string.h>

static bool starts_with(const mapping *map, const char *prefix)
{
    return map->size >= strlen(prefix) && memcmp(map->bytes, prefix, strlen(prefix)) == 0;
}

/* Files that are often taken for one of ours. */
static const char *other_format(const mapping *map)
{
    if (starts_with(map, "version https://git-lfs")) {
        return "a Git LFS pointer; fetch the real file with 'git lfs pull'";
    }
    if (starts_with(map, "PK\3\4")) {
        return "a ZIP archive, as .npz and PyTorch files are; unzip or convert it";
    }
    if (starts_with(map, "\x1f\x8b\x08")) {
        return "a gzip file; unpack it";
    }
    if (starts_with(map, "<!") || starts_with(map, "<html")) {
        return "a web page; download the file again";
    }
    return starts_with(map, "GGUF") ? "a GGUF file; convert it" : NULL;
}

static tn_status read_header(tn_file *file)
{
    if (starts_with(file->map, NPY_MAGIC)) {
        file->format = TN_FORMAT_NPY;
        return npy_read_header(file);
    }
    /* safetensors has no magic, and its header's length may look like another format's. */
    file->format = TN_FORMAT_SAFETENSORS;
    tn_status status = safetensors_read_header(file);
    bool could_be_length = file->map->size >= 8 && memcmp(file->map->bytes + 4, "\0\0\0", 4) == 0;
    if (status != TN_ERR_FORMAT || could_be_length) {
        return status;
    }
    if (other_format(file->map)) {
        return malformed("expected a .npy or safetensors file, got %s", other_format(file->map));
    }
    if (format_of_extension(file->path) == TN_FORMAT_NPY) {
        return malformed("expected a .npy file, which starts with the magic \\x93NUMPY");
    }
    return status;
}

static tn_status open_into(tn_file *file, const char *path)
{
    file->path = strdup(path);
    if (!file->path) {
        return out_of_memory();
    }
    file->map = mapping_open(path);
    return file->map ? read_header(file) : failed();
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
    mapping_release(file->map);
    free(file->entries);
    free(file->by_name);
    free(file->metadata);
    free(file->path);
    free(file);
}
