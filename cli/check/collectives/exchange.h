/* One collective call of the suite. Every rank can work out what each other gives, and the data
 * make the result exact in whatever order an engine combines them. */
#ifndef CLI_CHECK_EXCHANGE_H
#define CLI_CHECK_EXCHANGE_H

#include "check/collectives/world.h"

typedef enum exchange_kind {
    ALL_REDUCE,
    REDUCE_SCATTER,
    ALL_GATHER,
    BROADCAST,
    PASS_ALONG /* each rank sends to the next and receives from the one before */
} exchange_kind;

typedef struct exchange {
    exchange_kind kind;
    tn_reduce_op reduction;
    int32_t root;
    tn_dtype dtype;
    int64_t count; /* of one rank's share */
    int32_t turn;  /* another gives other data */
} exchange;

/* This rank's input, which starts inside its buffer. */
tn_tensor *exchange_input(const rank_view *self, const exchange *call);

/* Makes or records the call. */
tn_tensor *exchange_call(const rank_view *self, const exchange *call, const tn_tensor *x);

/* Notes a wrong element in the rank. It fails only if the result cannot be read. */
tn_status exchange_judge(rank_view *self, const exchange *call, const tn_tensor *result);

#endif
