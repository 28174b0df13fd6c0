/* Writing and reading a message as 64-bit words. After a failure every later call does nothing and
 * reads zeros, so a message needs one check, at its end. */
#ifndef ISOLATE_WORDS_H
#define ISOLATE_WORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { WORD = sizeof(uint64_t) };

static inline size_t words_for(size_t bytes)
{
    return bytes / WORD + (bytes % WORD != 0);
}

/* It starts as zeros, and its owner frees `words`. */
typedef struct writer {
    uint64_t *words;
    size_t count, capacity;
    bool failed; /* for want of memory */
} writer;

bool writer_grow(writer *self, size_t more);

/* Empties it, and gives back the memory of an unusually long message. */
void writer_reset(writer *self);

static inline void put_word(writer *self, uint64_t word)
{
    if (self->count < self->capacity || writer_grow(self, 1)) {
        self->words[self->count++] = word;
    }
}

static inline void put_int(writer *self, int64_t number)
{
    put_word(self, (uint64_t)number);
}

/* Only the process that made the pointer follows it. */
static inline void put_pointer(writer *self, const void *pointer)
{
    put_word(self, (uintptr_t)pointer);
}

/* The reader must know how many there are. */
void put_bytes(writer *self, const void *bytes, size_t count);

/* `text` may be NULL. */
void put_text(writer *self, const char *text);

/* It borrows its words, and so do the bytes and the texts that it gives. */
typedef struct reader {
    const uint64_t *words;
    size_t left;
    bool failed; /* the message was too short, or held something that it must not */
} reader;

static inline void reader_fail(reader *self)
{
    *self = (reader){.failed = true};
}

/* Whether the message was just what has been read. */
static inline bool reader_is_done(const reader *self)
{
    return !self->failed && self->left == 0;
}

static inline uint64_t get_word(reader *self)
{
    if (self->left == 0) {
        reader_fail(self);
        return 0;
    }
    self->left--;
    return *self->words++;
}

static inline void *get_pointer(reader *self)
{
    return (void *)(uintptr_t)get_word(self); /* NOLINT(performance-no-int-to-ptr) */
}

/* A number from `least` to `most`, or after a failure `least`. */
static inline int64_t get_int(reader *self, int64_t least, int64_t most)
{
    int64_t number = (int64_t)get_word(self);
    if (number < least || number > most) {
        reader_fail(self);
        return least;
    }
    return number;
}

static inline int32_t get_int32(reader *self)
{
    return (int32_t)get_int(self, INT32_MIN, INT32_MAX);
}

static inline bool get_bool(reader *self)
{
    return get_int(self, 0, 1);
}

/* The length of a list that follows, in which each item has a word at least. */
static inline int32_t get_count(reader *self)
{
    return (int32_t)get_int(self, 0, self->left < INT32_MAX ? (int64_t)self->left : INT32_MAX);
}

/* NULL after a failure. */
const void *get_bytes(reader *self, size_t count);

/* Leaves `to` alone after a failure. */
void get_copy(reader *self, void *to, size_t count);

/* NULL if that is what was put, and after a failure. */
const char *get_optional_text(reader *self);

/* It fails on a NULL, and after a failure gives "". */
const char *get_text(reader *self);

#endif
