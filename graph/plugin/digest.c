#include "graph/plugin/digest.h"

#include <string.h>

#define XXH_INLINE_ALL
#define XXH_NO_INLINE_HINTS 1 /* for a small library */
#include <xxhash.h>

_Static_assert(sizeof(XXH3_state_t) <= sizeof(hasher), "a hasher must hold the state of XXH3");
_Static_assert(_Alignof(hasher) % _Alignof(XXH3_state_t) == 0, "and must be aligned for it");

void hasher_begin(hasher *self)
{
    XXH3_128bits_reset((XXH3_state_t *)self);
}

void hasher_add(hasher *self, const void *bytes, size_t count)
{
    XXH3_128bits_update((XXH3_state_t *)self, bytes, count);
}

void hasher_add_number(hasher *self, int64_t number)
{
    hasher_add(self, &number, sizeof number);
}

void hasher_add_text(hasher *self, const char *text)
{
    hasher_add_number(self, text ? (int64_t)strlen(text) : -1);
    if (text) {
        hasher_add(self, text, strlen(text));
    }
}

digest hasher_end(const hasher *self)
{
    XXH128_hash_t hash = XXH3_128bits_digest((const XXH3_state_t *)self);
    return (digest){hash.high64, hash.low64};
}

digest digest_of(const void *bytes, size_t count)
{
    hasher whole;
    hasher_begin(&whole);
    hasher_add(&whole, bytes, count);
    return hasher_end(&whole);
}
