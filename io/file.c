/* Opening a file, and looking things up in its header. */
#include "file.h"
#include "formats.h"
#include "message.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Gives an array with room for one more item, or NULL and leaves the old one alone. */
static void *with_room(void *array, int64_t count, int64_t *capacity, size_t item_size)
{
    if (count < *capacity) {
        return array;
    }
    void *grown = reallocarray(array, (size_t)count * 2 + 16, item_size);
    *capacity = grown ? count * 2 + 16 : *capacity;
    return grown;
}

entry *file_add_entry(tn_file *file, const char *name, const char *stored_dtype, int32_t rank)
{
    entry **entries = with_room(file->entries, file->count, &file->capacity, sizeof(void *));
    file->entries = entries ? entries : file->entries;
    size_t fixed = sizeof(entry) + (size_t)rank * sizeof(int64_t);
    entry *added = entries ? calloc(1, fixed + strlen(name) + strlen(stored_dtype) + 2) : NULL;
    if (!added) {
        (void)out_of_memory();
        return NULL;
    }
    char *name_copy = (char *)added + fixed;
    char *dtype_copy = stpcpy(name_copy, name) + 1;
    memcpy(dtype_copy, stored_dtype, strlen(stored_dtype) + 1);
    added->name = name_copy;
    added->stored_dtype = dtype_copy;
    added->rank = rank;
    added->index = file->count;
    file->entries[file->count++] = added;
    return added;
}

tn_status file_add_metadata(tn_file *file, const char *key, const char *value)
{
    tn_metadata *pairs =
        with_room(file->metadata, file->metadata_count, &file->metadata_capacity, sizeof *pairs);
    file->metadata = pairs ? pairs : file->metadata;
    char *key_copy = pairs ? malloc(strlen(key) + strlen(value) + 2) : NULL;
    if (!key_copy) {
        return out_of_memory();
    }
    char *value_copy = stpcpy(key_copy, key) + 1;
    memcpy(value_copy, value, strlen(value) + 1);
    pairs[file->metadata_count++] = (tn_metadata){.key = key_copy, .value = value_copy};
    return TN_OK;
}

bool entry_bits(const entry *tensor, uint64_t *bits)
{
    bool overflowed = false;
    *bits = (uint64_t)tn_dtype_bits(tensor->dtype);
    for (int32_t axis = 0; axis < tensor->rank; axis++) {
        if (tensor->dims[axis] == 0) {
            *bits = 0;
            return true;
        }
        overflowed |= __builtin_mul_overflow(*bits, (uint64_t)tensor->dims[axis], bits);
    }
    return !overflowed;
}

static int by_name(const void *a, const void *b)
{
    return strcmp((*(entry *const *)a)->name, (*(entry *const *)b)->name);
}

static int by_key(const void *a, const void *b)
{
    return strcmp(((const tn_metadata *)a)->key, ((const tn_metadata *)b)->key);
}

entry **file_sorted_entries(const tn_file *file, int (*compare)(const void *, const void *))
{
    entry **sorted = calloc((size_t)file->count + 1, sizeof(void *));
    if (!sorted) {
        (void)out_of_memory();
        return NULL;
    }
    bool in_order = true;
    for (int64_t i = 0; i < file->count; i++) {
        sorted[i] = file->entries[i];
        in_order = in_order && (i == 0 || compare(&sorted[i - 1], &sorted[i]) <= 0);
    }
    if (!in_order) {
        qsort(sorted, (size_t)file->count, sizeof(void *), compare);
    }
    return sorted;
}

tn_status file_build_indices(tn_file *file)
{
    file->by_name = file_sorted_entries(file, by_name);
    if (!file->by_name) {
        return failed();
    }
    for (int64_t i = 1; i < file->count; i++) {
        if (by_name(&file->by_name[i - 1], &file->by_name[i]) == 0) {
            return malformed("duplicate tensor name '%s'", shown(file->by_name[i]->name).text);
        }
    }
    if (file->metadata) {
        qsort(file->metadata, (size_t)file->metadata_count, sizeof(tn_metadata), by_key);
        for (int64_t i = 1; i < file->metadata_count; i++) {
            if (by_key(&file->metadata[i - 1], &file->metadata[i]) == 0) {
                return malformed("duplicate metadata key '%s'", shown(file->metadata[i].key).text);
            }
        }
    }
    return TN_OK;
}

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

static bool is_open(const tn_file *file, const char *function)
{
    if (!file) {
        note_null_handle(function);
    }
    return file;
}

static bool is_below(int64_t index, int64_t count, const char *function)
{
    if (index < 0 || index >= count) {
        tn_set_error(TN_ERR_INDEX, "%s: expected an index below %" PRId64 ", got %" PRId64,
                     function, count, index);
        return false;
    }
    return true;
}

tn_format tn_file_format(const tn_file *file)
{
    return is_open(file, __func__) ? file->format : TN_FORMAT_NONE;
}

int64_t tn_file_count(const tn_file *file)
{
    return is_open(file, __func__) ? file->count : 0;
}

tn_status tn_file_describe(const tn_file *file, int64_t index, tn_file_entry *description)
{
    if (!is_open(file, __func__) || !is_below(index, file->count, __func__)) {
        return failed();
    }
    if (!description || description->size < sizeof *description) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "%s: expected a struct with its size set, as in {.size = sizeof result}",
                    __func__);
    }
    const entry *tensor = file->entries[index];
    *description = (tn_file_entry){.size = description->size,
                                   .dtype = tensor->dtype,
                                   .name = tensor->name,
                                   .stored_dtype = tensor->stored_dtype,
                                   .rank = tensor->rank,
                                   .dims = tensor->dims,
                                   .bytes = tensor->bytes};
    return TN_OK;
}

int64_t tn_file_find(const tn_file *file, const char *name)
{
    if (!is_open(file, __func__) || !name) {
        return -1;
    }
    const entry *wanted = &(entry){.name = name};
    entry **found = bsearch(&wanted, file->by_name, (size_t)file->count, sizeof(void *), by_name);
    return found ? (*found)->index : -1;
}

int64_t tn_file_metadata_count(const tn_file *file)
{
    return is_open(file, __func__) ? file->metadata_count : 0;
}

tn_metadata tn_file_metadata_at(const tn_file *file, int64_t index)
{
    bool exists = is_open(file, __func__) && is_below(index, file->metadata_count, __func__);
    return exists ? file->metadata[index] : (tn_metadata){0};
}

const char *tn_file_metadata(const tn_file *file, const char *key)
{
    if (!is_open(file, __func__) || !key || !file->metadata) {
        return NULL;
    }
    const tn_metadata *found = bsearch(&(tn_metadata){.key = key}, file->metadata,
                                       (size_t)file->metadata_count, sizeof *found, by_key);
    return found ? found->value : NULL;
}
