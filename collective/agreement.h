/* Comparing a call between the ranks before it runs. */
#ifndef COLLECTIVE_AGREEMENT_H
#define COLLECTIVE_AGREEMENT_H

#include "collective/group.h"

/* Beside the kinds that an engine runs. The comparison is all that there is to it. */
enum { COLLECTIVE_BARRIER = TN_COLLECTIVE_RECEIVE + 1, KIND_COUNT };

/* By kind, and by tn_reduce_op up to a NULL. */
extern const char *const kind_names[KIND_COUNT];
extern const char *const reduction_names[];

static inline bool is_reduce_op(int32_t number)
{
    return number >= TN_REDUCE_SUM && number <= TN_REDUCE_MEAN;
}

static inline bool kind_reduces(int32_t kind)
{
    return kind == TN_COLLECTIVE_ALL_REDUCE || kind == TN_COLLECTIVE_REDUCE_SCATTER;
}

static inline bool kind_has_peer(int32_t kind)
{
    return kind == TN_COLLECTIVE_SEND || kind == TN_COLLECTIVE_RECEIVE;
}

/* What the kind's argument is called, or NULL if it has none. */
const char *kind_argument(int32_t kind);

/* One rank's call, as it travels to the others. */
typedef struct call_summary {
    int32_t kind, argument;
    tn_dtype dtype; /* as held */
    uint8_t is_narrowed, is_recorded;
    uint8_t is_refused; /* the rank will not make the call, for this reason */
    union {
        tn_shape shape;
        char reason[208];
    };
} call_summary;

/* Shows the call to the ranks that take part in it, and fails with TN_ERR_PEER unless theirs fit
 * it.
 * `*all_recorded` says whether each of them is running a program. */
tn_status agreement_reach(group *self, const call_summary *own, bool *all_recorded);

#endif
