#include "files.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

path path_in(const char *folder, const char *name)
{
    path joined;
    snprintf(joined.text, sizeof joined.text, "%s/%s", folder, name);
    return joined;
}

char *read_text(const char *name, size_t *length)
{
    char *text = NULL, piece[4096];
    FILE *file = fopen(name, "rb");
    FILE *copy = file ? open_memstream(&text, length) : NULL;
    bool sound = copy != NULL;
    while (sound && !feof(file)) {
        size_t got = fread(piece, 1, sizeof piece, file);
        sound = !ferror(file) && fwrite(piece, 1, got, copy) == got;
    }
    sound = copy && fclose(copy) == 0 && sound && text;
    if (!sound) {
        tn_set_error(TN_ERR_IO, "%s: %s", name, strerror(errno));
        free(text);
    }
    if (file) {
        fclose(file);
    }
    return sound ? text : NULL;
}

json_t *read_json_object(const char *name)
{
    size_t length = 0;
    char *text = read_text(name, &length);
    if (!text) {
        return NULL;
    }
    json_error_t error;
    size_t mark = strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0; /* some editors write one */
    json_t *value = json_loadb(text + mark, length - mark, 0, &error);
    free(text);
    if (!json_is_object(value)) {
        tn_set_error(TN_ERR_FORMAT, "%s:%d: expected a JSON object; get the file again", name,
                     value ? 1 : error.line);
        json_decref(value);
        return NULL;
    }
    return value;
}

bool exists(const char *name)
{
    struct stat facts;
    return lstat(name, &facts) == 0;
}

const char *text_in(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

bool has_value(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return value && !json_is_null(value);
}

bool expect_value(const json_t *object, const char *key, const char *usual)
{
    const excerpt found = excerpt_of(json_object_get(object, key));
    return !has_value(object, key) || strcmp(found.text, usual) == 0 ||
           refuse("expected \"%s\" to be %s, got %s", key, usual, found.text);
}

excerpt excerpt_of(const json_t *value)
{
    excerpt shown;
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    snprintf(shown.text, sizeof shown.text, "%s", text ? text : "nothing");
    free(text);
    return shown;
}

excerpt excerpt_of_text(const char *text)
{
    excerpt shown = {""};
    for (size_t i = 0; text[i] && i + 1 < sizeof shown.text; i++) {
        shown.text[i] = (char)(text[i] >= ' ' && text[i] <= '~' ? text[i] : '?');
    }
    return shown;
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory) {
        tn_set_error(TN_ERR_OUT_OF_MEMORY, "no memory for %zu items of %zu bytes", count, size);
    }
    return memory;
}

void *grow(void *items, size_t *capacity, size_t wanted, size_t size)
{
    if (items && wanted <= *capacity) {
        return items;
    }
    size_t count = 2 * wanted + 1;
    void *larger = reallocarray(items, count, size);
    if (larger) {
        *capacity = count;
    } else {
        tn_set_error(TN_ERR_OUT_OF_MEMORY, "no memory for %zu items of %zu bytes", count, size);
    }
    return larger;
}
