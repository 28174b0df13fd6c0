#include "isolate/wire/words.h"

#include <stdlib.h>
#include <string.h>

enum { USUAL_WORDS = 1 << 13 };

bool writer_grow(writer *self, size_t more)
{
    size_t capacity = 2 * (self->count + more) + 256;
    uint64_t *words = self->failed ? NULL : realloc(self->words, capacity * WORD);
    if (!words) {
        self->failed = true;
        return false;
    }
    self->words = words;
    self->capacity = capacity;
    return true;
}

void writer_reset(writer *self)
{
    /* It keeps some, so that a short request, such as one that frees memory, needs none. */
    uint64_t *fewer =
        self->capacity > USUAL_WORDS ? realloc(self->words, (size_t)USUAL_WORDS * WORD) : NULL;
    if (fewer) {
        self->words = fewer;
        self->capacity = USUAL_WORDS;
    }
    self->count = 0;
    self->failed = false;
}

void put_bytes(writer *self, const void *bytes, size_t count)
{
    size_t words = words_for(count);
    if (count > 0 && (words <= self->capacity - self->count || writer_grow(self, words))) {
        self->words[self->count + words - 1] = 0;
        memcpy(self->words + self->count, bytes, count);
        self->count += words;
    }
}

void put_text(writer *self, const char *text)
{
    size_t bytes = text ? strlen(text) + 1 : 0;
    put_word(self, bytes);
    put_bytes(self, text, bytes);
}

const void *get_bytes(reader *self, size_t count)
{
    size_t words = words_for(count);
    if (words > self->left) {
        reader_fail(self);
    }
    if (self->failed) {
        return NULL;
    }
    const uint64_t *start = self->words;
    self->words += words;
    self->left -= words;
    return start;
}

void get_copy(reader *self, void *to, size_t count)
{
    const void *from = get_bytes(self, count);
    if (from) {
        memcpy(to, from, count);
    }
}

const char *get_optional_text(reader *self)
{
    size_t bytes = get_word(self);
    const char *text = bytes ? get_bytes(self, bytes) : NULL;
    if (text && text[bytes - 1] != '\0') {
        reader_fail(self);
        return NULL;
    }
    return text;
}

const char *get_text(reader *self)
{
    const char *text = get_optional_text(self);
    if (!text) {
        reader_fail(self);
    }
    return text ? text : "";
}
