/* What plugins have derived from the contents of one piece of hardware's storage, and the rules for
 * what is kept. It allocates no buffer, but releases those that it is given. */
#ifndef CORE_ATTACHMENTS_H
#define CORE_ATTACHMENTS_H

#include "base/lock.h"

#include <tenon/plugin_contents.h>

struct storage;
typedef struct attachment attachment;

typedef struct attachment_set {
    lock lock; /* first, so that it leads to the set */
    attachment *first;
    _Atomic uint64_t bytes; /* of all their buffers */
    uint64_t eager_bytes;   /* of those that eager calls made or are making */
    uint64_t budget;        /* on eager_bytes */
    int32_t pins;           /* by all running calls */
    int32_t shortages;      /* threads that are short of memory now */
    /* After a want of memory this many requests make nothing, and four times as many after the
     * next. So a loop that never has room for its attachments does not make them each time. */
    int32_t pause, last_pause;
    bool ever_used;
} attachment_set;

/* `self` starts as zeros. When it is destroyed, all storage on its hardware has gone. */
void attachments_init(attachment_set *self);
void attachments_destroy(attachment_set *self);

/* Gives a pinned attachment of a storage whose contents are known, or NULL. If it has no data, it
 * is new, and the caller either completes it or just unpins it. */
attachment *attachment_pin(attachment_set *set, struct storage *source, const tn_attachment *wanted,
                           bool eager);
void attachment_unpin(attachment_set *set, attachment *self);

struct storage *attachment_data(const attachment *self);

/* Takes over the reference to `data`, which is filled. */
void attachment_complete(attachment_set *set, attachment *self, struct storage *data);

/* Drops all of them. One that is pinned goes when its call ends. */
void attachments_trim(attachment_set *self);

/* Sets the budget, and drops what eager calls made if that is now too much. */
void attachments_set_budget(attachment_set *self, uint64_t bytes);

/* For a thread that is short of memory and holds no lock. Between these two calls there are no
 * attachments. The first waits for other threads' pins, unless this thread has pins of its own. It
 * gives false, and does nothing, on hardware where no plugin has ever asked for an attachment. */
bool attachments_begin_shortage(attachment_set *self);
void attachments_end_shortage(attachment_set *self);

#endif
