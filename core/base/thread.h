/* Everything that libtenon keeps for one thread. */
#ifndef CORE_THREAD_H
#define CORE_THREAD_H

#include <tenon/status.h>

/* What is cleaned up when a thread ends, in this order: each step may give the later ones work. */
typedef enum exit_step {
    EXIT_SCOPES,
    EXIT_DEFAULT_RUNTIME,
    EXIT_HANDLE_POOL,
    EXIT_ERROR,
    EXIT_STEP_COUNT
} exit_step;

/* The memory of released handles, the oldest first. */
typedef struct handle_pool {
    tn_tensor *first, *last;
    uint32_t count;
    bool closed;
} handle_pool;

/* It starts as zeros. Only its own thread reads or writes it. */
typedef struct thread_state {
    struct op_request *request; /* the op that this thread is running, or NULL */
    struct scope *scope;        /* the innermost one, which every new handle joins */
    handle_pool handles;
    uint32_t shard_offset; /* in bytes, of its shard among those of every memory cache */
    bool has_shard;

    uint32_t error_serial;
    tn_status error_status;
    char *error_message; /* NULL if there was no memory for it */

    int32_t pinned_attachments;     /* by the calls that it is inside of */
    int32_t gradient_walks;         /* that it is inside of */
    int32_t deleters;               /* likewise */
    struct cache_entry *unreturned; /* lent storages whose deleters wait for the innermost one */
    uint64_t last_unique;
    uint64_t number;               /* a unique one, or 0 until it first declares state */
    tn_runtime *default_runtime;   /* a reference to the one that it used last */
    const tn_backend *loading;     /* whose `create` or `list_devices` it is running */
    struct open_offer *open_offer; /* the graph whose nodes a plugin is claiming on it */
    void (*at_exit[EXIT_STEP_COUNT])(struct thread_state *self);
} thread_state;

/* A look-up costs about ten instructions. The compiler merges those of one function, with whatever
 * it inlines there; across a call that stays, a hot path passes the pointer on. */
thread_state *this_thread(void) __attribute__((const, returns_nonnull));

/* Has `clean_up` run once when this thread ends. False if the system cannot arrange that. */
bool thread_at_exit(exit_step step, void (*clean_up)(thread_state *self));

/* A number that is not 0, and that no thread of this process was given before. */
uint64_t thread_unique_number(void);

#endif
