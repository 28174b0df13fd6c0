#include "files.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
    json_t *value = json_loadb(text, length, 0, &error);
    free(text);
    if (!json_is_object(value)) {
        tn_set_error(TN_ERR_FORMAT, "%s:%d: expected a JSON object; get the file again", name,
                     value ? 1 : error.line);
        json_decref(value);
        return NULL;
    }
    return value;
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory) {
        tn_set_error(TN_ERR_OUT_OF_MEMORY, "no memory for %zu items of %zu bytes", count, size);
    }
    return memory;
}
