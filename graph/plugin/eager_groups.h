/* The groups that one device has compiled for eager ops. It keeps those that were used last. */
#ifndef GRAPH_EAGER_GROUPS_H
#define GRAPH_EAGER_GROUPS_H

#include "graph/plugin/compiled.h"
#include "graph/plugin/digest.h"

enum { MOST_EAGER_GROUPS = 1024 };

typedef struct eager_group {
    compiled_group compiled;
    bool declined;     /* then nothing was compiled, and the plugin is not asked again */
    tn_device *device; /* whose stream runs it */
    digest key;
    uint64_t last_use;
    atomic_int references; /* the table's, and one for each thread that is running it */
    struct eager_group *next;
} eager_group;

typedef struct eager_groups eager_groups;

/* NULL on failure. */
eager_groups *eager_groups_new(void);

/* Syncs each stream of the device, and releases every group. No thread is using one. */
void eager_groups_free(eager_groups *self, tn_device *device);

/* A reference to the group of this key, or NULL. */
eager_group *eager_groups_find(eager_groups *self, digest key);

/* Adds a group from malloc that has its key and device, and leaves the caller a reference to it. If
 * another thread added that key meanwhile, the table keeps the earlier one. */
void eager_groups_add(eager_groups *self, eager_group *group);

/* Gives up a reference. With the last one it syncs, and releases the group. */
void eager_group_drop(eager_group *group);

#endif
