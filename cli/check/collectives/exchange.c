#include "check/collectives/exchange.h"

#include "check/data/elements.h"
#include "check/data/rng.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Only so many ranks give a float that changes a sum or a product, so that bf16 holds each. */
enum { TELLING_RANKS = 8, ELEMENTS_BEFORE = 3 };

static bool reduces(const exchange *call)
{
    return call->kind == ALL_REDUCE || call->kind == REDUCE_SCATTER;
}

static bool reduces_floats(const exchange *call)
{
    return reduces(call) && tn_dtype_kind(call->dtype) == TN_KIND_FLOAT;
}

static uint64_t cut_to(tn_dtype dtype, uint64_t word)
{
    return dtype == TN_BOOL ? word & 1 : word & UINT64_MAX >> (64 - tn_dtype_bits(dtype));
}

static uint64_t given_code(const rank_view *self, const exchange *call, int32_t rank, int64_t index)
{
    rng random = {self->seed ^ (uint64_t)rank << 48 ^ (uint64_t)call->turn << 32 ^ (uint64_t)index};
    uint64_t word = rng_bits(&random);
    if (!reduces_floats(call)) {
        return cut_to(call->dtype, word);
    }
    static const double factors[] = {1, -1, 2, -2, 0.5, -0.5};
    bool tells = rank < TELLING_RANKS || call->reduction == TN_REDUCE_MIN ||
                 call->reduction == TN_REDUCE_MAX;
    return element_from_real(call->dtype, call->reduction == TN_REDUCE_PROD
                                              ? factors[word % (tells ? 6 : 2)]
                                          : tells ? (double)(word % 31) - 15
                                                  : 0);
}

static uint64_t reduced_float(const rank_view *self, const exchange *call, int64_t index)
{
    double total = element_real(call->dtype, given_code(self, call, 0, index));
    for (int32_t rank = 1; rank < self->rank_count; rank++) {
        double next = element_real(call->dtype, given_code(self, call, rank, index));
        const double by_reduction[] = {[TN_REDUCE_SUM] = total + next,
                                       total * next,
                                       fmax(total, next),
                                       fmin(total, next),
                                       total + next};
        total = by_reduction[call->reduction];
    }
    return element_from_real(call->dtype,
                             call->reduction == TN_REDUCE_MEAN ? total / self->rank_count : total);
}

static uint64_t reduced_int(const rank_view *self, const exchange *call, int64_t index)
{
    uint64_t sign = (uint64_t)tn_dtype_is_signed(call->dtype) << (tn_dtype_bits(call->dtype) - 1);
    uint64_t total = given_code(self, call, 0, index);
    for (int32_t rank = 1; rank < self->rank_count; rank++) {
        uint64_t next = given_code(self, call, rank, index);
        if (call->reduction == TN_REDUCE_SUM || call->reduction == TN_REDUCE_PROD) {
            total = call->reduction == TN_REDUCE_SUM ? total + next : total * next;
        } else if (((next ^ sign) < (total ^ sign)) == (call->reduction == TN_REDUCE_MIN)) {
            total = next;
        }
    }
    return cut_to(call->dtype, total);
}

static int32_t rank_at(const rank_view *self, int32_t distance)
{
    return (self->rank + self->rank_count + distance) % self->rank_count;
}

static uint64_t expected_code(const rank_view *self, const exchange *call, int64_t index)
{
    if (reduces(call)) {
        index += call->kind == REDUCE_SCATTER ? self->rank * call->count : 0;
        return (reduces_floats(call) ? reduced_float : reduced_int)(self, call, index);
    }
    int32_t giver = call->kind == ALL_GATHER  ? (int32_t)(index / call->count)
                    : call->kind == BROADCAST ? call->root
                                              : rank_at(self, -1);
    return given_code(self, call, giver, index % call->count);
}

tn_tensor *exchange_input(const rank_view *self, const exchange *call)
{
    int64_t count = call->count * (call->kind == REDUCE_SCATTER ? self->rank_count : 1);
    int64_t before = tn_dtype_bits(call->dtype) < 8 ? 8 : ELEMENTS_BEFORE;
    uint8_t *data = elements_allocate(call->dtype, before + count);
    if (!data) {
        return NULL;
    }
    for (int64_t i = 0; i < count; i++) {
        element_store(data, tn_dtype_bits(call->dtype), before + i,
                      given_code(self, call, self->rank, i));
    }
    tn_tensor *whole =
        tn_from_bytes(data, tn_dtype_bytes(call->dtype, before + count), TN_SHAPE(before + count),
                      TN_OPTIONS(.device = self->device, .dtype = call->dtype));
    free(data);
    return tn_slice(whole, 0, before, before + count, 1);
}

/* A send may wait for its receive, so the last rank receives first. */
static tn_tensor *pass_along(const rank_view *self, const tn_tensor *x)
{
    bool is_last = self->rank == self->rank_count - 1;
    tn_tensor *early = is_last ? tn_receive(self->communicator, x, rank_at(self, -1)) : NULL;
    if ((is_last && !early) || tn_send(self->communicator, x, rank_at(self, 1)) != TN_OK) {
        return NULL;
    }
    return is_last ? early : tn_receive(self->communicator, x, rank_at(self, -1));
}

tn_tensor *exchange_call(const rank_view *self, const exchange *call, const tn_tensor *x)
{
    switch (call->kind) {
    case ALL_REDUCE:
        return tn_all_reduce(self->communicator, x, call->reduction);
    case REDUCE_SCATTER:
        return tn_reduce_scatter(self->communicator, x, call->reduction);
    case ALL_GATHER:
        return tn_all_gather(self->communicator, x);
    case BROADCAST:
        return tn_broadcast(self->communicator, x, call->root);
    case PASS_ALONG:
        break;
    }
    return pass_along(self, x);
}

tn_status exchange_judge(rank_view *self, const exchange *call, const tn_tensor *result)
{
    static const char *const kinds[] = {"all_reduce", "reduce_scatter", "all_gather", "broadcast",
                                        "receive"};
    static const char *const reductions[] = {"",       " (sum)", " (prod)",
                                             " (max)", " (min)", " (mean)"};
    int64_t count = call->count * (call->kind == ALL_GATHER ? self->rank_count : 1);
    uint8_t *data = result ? elements_allocate(call->dtype, count) : NULL;
    tn_status status =
        data ? tn_to_bytes(result, data, tn_dtype_bytes(call->dtype, count)) : tn_last_status();
    for (int64_t i = 0; i < count && data && status == TN_OK && !*self->wrong; i++) {
        uint64_t got = element_load(data, tn_dtype_bits(call->dtype), i);
        uint64_t expected = expected_code(self, call, i);
        if (reduces_floats(call)
                ? element_real(call->dtype, got) != element_real(call->dtype, expected)
                : got != expected) {
            snprintf(self->wrong, sizeof self->wrong,
                     "%s%s of %s over %d ranks: element %lld of %lld is %s, expected %s",
                     kinds[call->kind], reduces(call) ? reductions[call->reduction] : "",
                     tn_dtype_name(call->dtype), self->rank_count, (long long)i, (long long)count,
                     element_format(call->dtype, got).text,
                     element_format(call->dtype, expected).text);
        }
    }
    free(data);
    return status;
}
