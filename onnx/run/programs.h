/* The programs that a model keeps, and the choice of when to make another. */
#ifndef ONNX_RUN_PROGRAMS_H
#define ONNX_RUN_PROGRAMS_H

#include "base/list.h"

#include <pthread.h>
#include <tenon/graph.h>

/* How many of the last keys without a program are remembered. */
#define RECENT_KEYS 32

/* All that a recording depends on: the inputs' dtypes and shapes, and the values of those that
 * steer the model. */
typedef struct program_key {
    int64_t *words;
    size_t count;
} program_key;

typedef struct kept_program {
    program_key key;
    tn_program *program; /* NULL if runs with this key are eager */
    uint64_t steering;   /* the inputs that it does not take, since it has their values */
    int64_t iterations;  /* of the loops that it has unrolled */
    uint64_t last_use;
    int32_t users;
} kept_program;

typedef struct program_cache {
    pthread_mutex_t lock;
    list kept; /* of pointers to kept_program */
    uint64_t clock, misses;
    uint64_t recent[RECENT_KEYS]; /* hashes */
    bool is_making;               /* one thread at a time does, while the others run eagerly */
    struct program_cache *next, **link; /* among those of all open models */
} program_cache;

void programs_init(program_cache *cache);
void programs_free(program_cache *cache);

/* The entry for a key, which the caller gives back. Without one, `*should_make` says whether the
 * caller is to make it, and then to call programs_add whatever happens. */
kept_program *programs_find(program_cache *cache, program_key key, int32_t capacity,
                            bool *should_make);
void programs_give_back(program_cache *cache, kept_program *entry);

/* Takes over an entry and its key, and counts the caller as its user. It fails for NULL. */
tn_status programs_add(program_cache *cache, kept_program *entry);

void kept_program_free(kept_program *entry);

#endif
