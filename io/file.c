/* A file's entries and metadata: adding them, and looking them up. */
#include "file.h"
#include "message.h"
#include "sized.h"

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

entry *entry_new(const char *name, const char *stored_dtype, int32_t rank)
{
    size_t fixed = sizeof(entry) + (size_t)rank * sizeof(int64_t);
    entry *added = calloc(1, fixed + strlen(name) + strlen(stored_dtype) + 2);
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
    return added;
}

tn_status file_append_entry(tn_file *file, entry *added)
{
    entry **entries = with_room(file->entries, file->count, &file->capacity, sizeof(void *));
    if (!entries) {
        return out_of_memory();
    }
    file->entries = entries;
    added->index = file->count;
    entries[file->count++] = added;
    return TN_OK;
}

entry *file_add_entry(tn_file *file, const char *name, const char *stored_dtype, int32_t rank)
{
    entry *added = entry_new(name, stored_dtype, rank);
    if (added && file_append_entry(file, added) != TN_OK) {
        free(added);
        return NULL;
    }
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

metadata_array *file_add_array(tn_file *file, const char *key, const char *summary)
{
    metadata_array *arrays =
        with_room(file->arrays, file->array_count, &file->array_capacity, sizeof *arrays);
    file->arrays = arrays ? arrays : file->arrays;
    if ((arrays ? file_add_metadata(file, key, summary) : out_of_memory()) != TN_OK) {
        return NULL;
    }
    metadata_array *added = &arrays[file->array_count++];
    *added = (metadata_array){.key = file->metadata[file->metadata_count - 1].key};
    return added;
}

bool entry_count_elements(const entry *tensor, uint64_t *count)
{
    bool overflowed = false;
    *count = 1;
    for (int32_t axis = 0; axis < tensor->rank; axis++) {
        if (tensor->dims[axis] == 0) {
            *count = 0;
            return true;
        }
        overflowed |= __builtin_mul_overflow(*count, (uint64_t)tensor->dims[axis], count);
    }
    return !overflowed;
}

bool entry_bits(const entry *tensor, uint64_t *bits)
{
    return entry_count_elements(tensor, bits) &&
           !__builtin_mul_overflow(*bits, (uint64_t)tn_dtype_bits(tensor->dtype), bits);
}

int entry_compare_ranges(const void *left, const void *right)
{
    const entry *a = *(entry *const *)left;
    const entry *b = *(entry *const *)right;
    if (a->offset != b->offset) {
        return a->offset < b->offset ? -1 : 1;
    }
    return (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

static int by_name(const void *a, const void *b)
{
    return strcmp((*(entry *const *)a)->name, (*(entry *const *)b)->name);
}

static int by_key(const void *a, const void *b)
{
    return strcmp(((const tn_metadata *)a)->key, ((const tn_metadata *)b)->key);
}

static int by_array_key(const void *a, const void *b)
{
    return strcmp(((const metadata_array *)a)->key, ((const metadata_array *)b)->key);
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
    free(file->by_name);
    file->by_name = file_sorted_entries(file, by_name);
    if (!file->by_name) {
        return failed();
    }
    for (int64_t i = 1; i < file->count; i++) {
        if (by_name(&file->by_name[i - 1], &file->by_name[i]) == 0) {
            return malformed("duplicate tensor name '%s'", shown(file->by_name[i]->name).text);
        }
    }
    if (file->arrays) {
        qsort(file->arrays, (size_t)file->array_count, sizeof(metadata_array), by_array_key);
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

int64_t tn_file_entry_count(const tn_file *file)
{
    return is_open(file, __func__) ? file->count : 0;
}

tn_status tn_file_entry_at(const tn_file *file, int64_t index, tn_file_entry *info)
{
    if (!is_open(file, __func__) || !is_below(index, file->count, __func__)) {
        return failed();
    }
    const entry *tensor = file->entries[index];
    tn_file_entry ours = {.dtype = tensor->dtype,
                          .name = tensor->name,
                          .stored_dtype = tensor->stored_dtype,
                          .rank = tensor->rank,
                          .dims = tensor->dims,
                          .bytes = tensor->bytes,
                          .scheme = tensor->quantization.scheme,
                          .axis = tensor->quantization.axis,
                          .block = tensor->quantization.block,
                          .bits = tensor->quantization.bits,
                          .scale_dtype = tensor->quantization.scale_dtype,
                          .path = (tensor->part ? tensor->part : file)->path};
    return write_sized(info, &ours, sizeof ours, __func__);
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

tn_status tn_file_metadata_array(const tn_file *file, const char *key, tn_metadata_array *array)
{
    if (!is_open(file, __func__)) {
        return failed();
    }
    const metadata_array *found = NULL;
    if (key && file->arrays) {
        found = bsearch(&(metadata_array){.key = key}, file->arrays, (size_t)file->array_count,
                        sizeof *found, by_array_key);
    }
    if (found && !found->data) {
        return fail(
            TN_ERR_UNSUPPORTED_DTYPE,
            "%s: metadata key '%s': expected an array of numbers or strings, got one of arrays",
            file->path, shown(key).text);
    }
    tn_metadata_array ours = found ? found->view : (tn_metadata_array){.count = -1};
    return write_sized(array, &ours, sizeof ours, __func__);
}
