/* What the program has given to all of its runtimes: folders of drop-ins, and linked backends.
 * Both lists only grow, and are read without a lock, so a fork can happen at any moment. */
#ifndef CORE_CONFIG_REGISTRY_H
#define CORE_CONFIG_REGISTRY_H

#include <tenon/runtime.h>

typedef struct registered {
    _Atomic(struct registered *) next;
    const char *name;          /* a folder's absolute path, or a backend's name in lower case */
    tn_linked_backend backend; /* zeros for a folder */
} registered;

/* The first of each list, in the order of adding, or NULL. */
const registered *registered_folders(void);
const registered *registered_backends(void);

#endif
