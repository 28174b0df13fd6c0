#include "safetensors/shards.h"
#include "message.h"
#include "parts.h"
#include "json/reader.h"

#include <stdio.h>
#include <stdlib.h>

#define WEIGHT_MAP "weight_map"

enum { MAX_OTHER_VALUE = 1 << 16 };

typedef struct shard_index {
    tn_file *file;
    json_reader json;
    json_t *listed; /* has the name of each tensor in the index as a key */
    json_t *shards; /* under each shard's name, an object with its tensors' names as keys */
    json_t *keys;   /* of the metadata so far */
    bool has_map, has_metadata;
} shard_index;

/* The first value of a key is the one that stays. */
static tn_status add_metadata(shard_index *index, const char *key, const char *value)
{
    if (json_object_get(index->keys, key)) {
        return TN_OK;
    }
    if (index->file->metadata_count == FILE_MAX_MEMBERS) {
        return malformed("a model's files hold at most %d metadata pairs in all", FILE_MAX_MEMBERS);
    }
    return json_object_set_new_nocheck(index->keys, key, json_null()) == 0
               ? file_add_metadata(index->file, key, value)
               : out_of_memory();
}

/* A value that is not a string is kept as it is written. */
static tn_status take_metadata_pair(void *context, const char *key)
{
    shard_index *index = context;
    size_t limit = cursor_peek(&index->json.text) == '"' ? SIZE_MAX : MAX_OTHER_VALUE;
    const char *start = index->json.text.at;
    json_t *value = json_reader_take_value(&index->json, '\0', limit, "a value");
    if (!value) {
        return failed();
    }
    char *text = json_is_string(value) ? strdup(json_string_value(value))
                                       : strndup(start, (size_t)(index->json.text.at - start));
    tn_status status = text ? add_metadata(index, key, text) : out_of_memory();
    free(text);
    json_decref(value);
    return status;
}

/* It goes by the name alone, since a download cache links each shard to a file elsewhere. */
static bool stays_in_folder(const char *name)
{
    for (const char *step = name; *step; step += strspn(step, "/")) {
        size_t length = strcspn(step, "/");
        if (length == 2 && memcmp(step, "..", 2) == 0) {
            return false;
        }
        step += length;
    }
    return *name && *name != '/';
}

static tn_status add_tensor(shard_index *index, const char *tensor, const char *name)
{
    if (!stays_in_folder(name)) {
        return malformed("expected the name of a shard in the index's folder, got '%s'",
                         shown(name).text);
    }
    if (json_object_get(index->listed, tensor)) {
        return malformed("the index names it twice");
    }
    json_t *tensors = json_object_get(index->shards, name);
    if (!tensors && json_object_size(index->shards) == PARTS_MAX) {
        return malformed("an index names at most %d shards", PARTS_MAX);
    }
    if (!tensors && json_object_set_new_nocheck(index->shards, name, tensors = json_object())) {
        return out_of_memory();
    }
    return json_object_set_new_nocheck(tensors, tensor, json_null()) == 0 &&
                   json_object_set_new_nocheck(index->listed, tensor, json_null()) == 0
               ? TN_OK
               : out_of_memory();
}

static tn_status take_tensor(void *context, const char *tensor)
{
    shard_index *index = context;
    json_t *shard = json_reader_take_value(&index->json, '"', SIZE_MAX, "the name of a shard");
    tn_status status = shard ? add_tensor(index, tensor, json_string_value(shard)) : failed();
    json_decref(shard);
    if (status != TN_OK) {
        blame_tensor(tensor);
    }
    return status;
}

static tn_status take_top_member(void *context, const char *key)
{
    shard_index *index = context;
    bool is_map = strcmp(key, WEIGHT_MAP) == 0;
    bool *seen = is_map ? &index->has_map : &index->has_metadata;
    if (is_map || (strcmp(key, "metadata") == 0 && cursor_peek(&index->json.text) == '{')) {
        if (*seen) {
            return malformed("duplicate key '%s'", key);
        }
        *seen = true;
        return json_reader_take_object(&index->json, is_map ? take_tensor : take_metadata_pair,
                                       index);
    }
    json_t *other = json_reader_take_value(&index->json, '\0', MAX_OTHER_VALUE, "a value");
    tn_status status = other ? TN_OK : failed();
    json_decref(other);
    return status;
}

/* Strikes an entry from the tensors that its shard should hold, and says whether it was there. */
static bool strike(json_t *expected, const entry *tensor)
{
    if (tensor->scales) {
        json_object_del(expected, tensor->scales->name);
    }
    return json_object_del(expected, tensor->name) == 0;
}

/* A tensor that the index leaves out is taken too, but not one that it puts in another shard. */
static tn_status take_contents(shard_index *index, tn_file *shard, json_t *expected)
{
    tn_status status = TN_OK;
    for (int64_t i = 0; i < shard->count && status == TN_OK; i++) {
        const entry *tensor = shard->entries[i];
        if (strike(expected, tensor) || !json_object_get(index->listed, tensor->name)) {
            status = parts_adopt(index->file, shard, i);
        }
    }
    for (int64_t i = 0; i < shard->metadata_count && status == TN_OK; i++) {
        status = add_metadata(index, shard->metadata[i].key, shard->metadata[i].value);
    }
    if (status == TN_OK && json_object_size(expected)) {
        return malformed("it lacks the tensor '%s', which the index puts there",
                         shown(json_object_iter_key(json_object_iter(expected))).text);
    }
    return status;
}

static tn_status add_shard(shard_index *index, const char *name)
{
    tn_file *file = index->file;
    char *path = NULL;
    if (asprintf(&path, "%.*s%s", parts_folder_bytes(file->path), file->path, name) < 0) {
        return out_of_memory();
    }
    tn_file *shard = parts_open(file, path);
    tn_status status =
        shard ? take_contents(index, shard, json_object_get(index->shards, name)) : failed();
    if (status != TN_OK) {
        parts_blame(file, path);
    }
    free(path);
    return status;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static tn_status add_shards(shard_index *index)
{
    const char **names = calloc(json_object_size(index->shards) + 1, sizeof *names);
    if (!names) {
        return out_of_memory();
    }
    size_t count = 0;
    for (void *at = json_object_iter(index->shards); at;
         at = json_object_iter_next(index->shards, at)) {
        names[count++] = json_object_iter_key(at);
    }
    qsort(names, count, sizeof *names, by_text);
    tn_status status = TN_OK;
    for (size_t i = 0; i < count && status == TN_OK; i++) {
        status = add_shard(index, names[i]);
    }
    free(names);
    return status == TN_OK ? file_build_indices(index->file) : status;
}

static tn_status read_index(tn_file *file, cursor text)
{
    shard_index index = {.file = file,
                         .json = {text, "index"},
                         .listed = json_object(),
                         .shards = json_object(),
                         .keys = json_object()};
    tn_status status = index.listed && index.shards && index.keys
                           ? json_reader_take_all(&index.json, take_top_member, &index)
                           : out_of_memory();
    if (status == TN_OK) {
        status = index.has_map ? add_shards(&index)
                               : malformed("the index lacks the key '" WEIGHT_MAP "'");
    }
    json_decref(index.keys);
    json_decref(index.shards);
    json_decref(index.listed);
    return status;
}

static cursor after_byte_order_mark(const char *start, size_t bytes)
{
    cursor text = {start, start, start + bytes};
    cursor_take(&text, "\xef\xbb\xbf");
    return text;
}

static bool names_the_map(const char *text, size_t bytes)
{
    return memmem(text, bytes, "\"" WEIGHT_MAP "\"", sizeof WEIGHT_MAP + 1);
}

tn_status shards_read_index(tn_file *file, const char *start, size_t bytes)
{
    /* The length that a safetensors file starts with has NULs, and JSON has none. */
    cursor opening = after_byte_order_mark(start, bytes);
    if (cursor_peek(&opening) != '{' || memchr(start, '\0', bytes < 8 ? bytes : 8)) {
        return TN_DECLINED;
    }
    size_t size = file->source->size;
    if (size > FILE_MAX_HEADER) {
        return names_the_map(start, bytes)
                   ? malformed("an index has at most %d bytes, and this one has %zu",
                               FILE_MAX_HEADER, size)
                   : TN_DECLINED;
    }
    char *text = source_read_start(file->source, size);
    if (!text) {
        return failed();
    }
    tn_status status = names_the_map(text, size)
                           ? read_index(file, after_byte_order_mark(text, size))
                           : TN_DECLINED;
    free(text);
    return status;
}
