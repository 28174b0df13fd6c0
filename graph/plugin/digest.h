/* A 128-bit hash of any amount of data. xxHash is compiled in, so libtenon does not link it. */
#ifndef GRAPH_DIGEST_H
#define GRAPH_DIGEST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct digest {
    uint64_t high, low;
} digest;

/* Room for xxHash's state, whose header only digest.c includes. */
typedef struct hasher {
    _Alignas(64) unsigned char state[640];
} hasher;

void hasher_begin(hasher *self);
void hasher_add(hasher *self, const void *bytes, size_t count);
void hasher_add_number(hasher *self, int64_t number);

/* Adds its length too, so that two texts do not run together. It may be NULL. */
void hasher_add_text(hasher *self, const char *text);

digest hasher_end(const hasher *self);

digest digest_of(const void *bytes, size_t count);

static inline bool digest_equal(digest a, digest b)
{
    return a.high == b.high && a.low == b.low;
}

#endif
