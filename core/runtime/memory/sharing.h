/* Storage that several streams use. Its root remembers the last write and each stream's last use,
 * so that a stream can wait for just those. Each further stream reaches it through an alias of its
 * own, and has the flag DEVICE_SHARES meanwhile. Every function but the first ignores other
 * storage. */
#ifndef CORE_SHARING_H
#define CORE_SHARING_H

#include "runtime/memory/storage.h"
#include "runtime/stream/marks.h"

/* Has its root remember the uses of this storage's stream from now on. At the first call, all the
 * work that the root's own stream has queued counts as a write. It does nothing on hardware without
 * streams. */
tn_status sharing_join(storage *self);

static inline bool storage_is_shared(const storage *self)
{
    return atomic_load_explicit(&self->root->sharing, memory_order_acquire) != NULL;
}

/* Before work is queued on it: holds its stream back behind the last write, and for a write behind
 * every use. */
tn_status sharing_await(const storage *self, bool writes);

/* The end of one piece of work, which all the storage that it used has in common. It starts as
 * zeros, and the caller releases the mark. */
typedef struct work_end {
    bool is_marked;
    stream_mark *mark;
} work_end;

/* After that work was queued. */
void sharing_note(const storage *self, bool writes, work_end *end);

/* Says that its stream may from now on be given reads that nobody notes. */
void sharing_note_unseen_reads(const storage *self);

/* Released storage must not be reused while another stream may still use it. Making its own stream
 * wait would end their overlap, so it is set aside for a while. Each of these gives a list of
 * storage that is no longer shared, and that the caller puts in the cache. */

/* For a root that has just lost its last reference. */
cache_entry *sharing_end(storage *root);

/* What the other streams have finished with. */
cache_entry *sharing_take_finished(tn_device *device);

/* All that a device has set aside, which it now waits for. With `close` it sets no more aside. */
cache_entry *sharing_take_all(tn_device *device, bool close);

#endif
