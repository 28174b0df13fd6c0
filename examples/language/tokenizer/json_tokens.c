#include "json_tokens.h"
#include "files.h"

#include <inttypes.h>

bool vocabulary_add_all(vocabulary *self, json_t *numbers)
{
    for (void *at = json_object_iter(numbers); at; at = json_object_iter_next(numbers, at)) {
        const json_t *value = json_object_iter_value(at);
        int64_t number = json_is_integer(value) ? json_integer_value(value) : -1;
        if (!vocabulary_add(self, number, span_of(json_object_iter_key(at)))) {
            return false;
        }
    }
    return true;
}

bool vocabulary_read_number(const vocabulary *self, const json_t *value, const char *key,
                            int32_t *token)
{
    int64_t number = json_is_integer(value) ? json_integer_value(value) : -1;
    if (number < 0 || number >= self->size) {
        return refuse("expected \"%s\" to be a token's number below %" PRId64 ", got %s", key,
                      self->size, excerpt_of(value).text);
    }
    *token = (int32_t)number;
    return true;
}
