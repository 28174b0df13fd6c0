#include "graph/plugin/eager_groups.h"
#include "base/lock.h"
#include "runtime/device/health.h"

#include <stdlib.h>

/* The plugin is never called under the lock, so one thread's slow compile delays no other. */
struct eager_groups {
    lock lock;
    int32_t count;
    uint64_t uses;
    eager_group *buckets[MOST_EAGER_GROUPS];
};

eager_groups *eager_groups_new(void)
{
    eager_groups *self = calloc(1, sizeof *self);
    if (!self) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left to open a device");
    }
    lock_init(&self->lock, LOCK_EAGER_GROUPS, NULL);
    return self;
}

static void destroy(eager_group *group)
{
    if (!group->declined) {
        group_release(group->device, &group->compiled);
    }
    free(group);
}

void eager_groups_free(eager_groups *self, tn_device *device)
{
    for (tn_device *each = device; each && self->count > 0; each = each->next_view) {
        device_sync_quietly(each);
    }
    for (int32_t i = 0; i < MOST_EAGER_GROUPS; i++) {
        for (eager_group *each = self->buckets[i], *next = NULL; each; each = next) {
            next = each->next;
            destroy(each);
        }
    }
    lock_destroy(&self->lock);
    free(self);
}

/* The link that leads to the key's group, or else the one at the end of its bucket. */
static eager_group **link_of(eager_groups *self, digest key)
{
    eager_group **link = &self->buckets[key.low % MOST_EAGER_GROUPS];
    while (*link && !digest_equal((*link)->key, key)) {
        link = &(*link)->next;
    }
    return link;
}

eager_group *eager_groups_find(eager_groups *self, digest key)
{
    lock_acquire(&self->lock);
    eager_group *found = *link_of(self, key);
    if (found) {
        found->last_use = ++self->uses;
        atomic_fetch_add(&found->references, 1);
    }
    lock_release(&self->lock);
    return found;
}

/* Looking at every group costs little beside the compile that came before. */
static eager_group *unlink_oldest(eager_groups *self)
{
    eager_group **oldest = NULL;
    for (int32_t i = 0; i < MOST_EAGER_GROUPS; i++) {
        for (eager_group **link = &self->buckets[i]; *link; link = &(*link)->next) {
            oldest = !oldest || (*link)->last_use < (*oldest)->last_use ? link : oldest;
        }
    }
    eager_group *group = oldest ? *oldest : NULL;
    if (group) {
        *oldest = group->next;
        self->count--;
    }
    return group;
}

void eager_groups_add(eager_groups *self, eager_group *group)
{
    lock_acquire(&self->lock);
    eager_group **link = link_of(self, group->key);
    atomic_init(&group->references, *link ? 1 : 2);
    if (!*link) {
        group->next = NULL;
        group->last_use = ++self->uses;
        *link = group;
        self->count++;
    }
    eager_group *evicted = self->count > MOST_EAGER_GROUPS ? unlink_oldest(self) : NULL;
    lock_release(&self->lock);
    if (evicted) {
        eager_group_drop(evicted);
    }
}

void eager_group_drop(eager_group *group)
{
    if (atomic_fetch_sub(&group->references, 1) == 1) {
        if (!group->declined) {
            device_sync_quietly(group->device);
        }
        destroy(group);
    }
}
