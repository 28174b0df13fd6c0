/* Comparing the results of a chain of ops with trials of it on the reference. */
#include "base/error.h"
#include "base/precision.h"
#include "base/sized.h"
#include "base/types/dtype.h"
#include "base/types/elements.h"
#include "tolerance/floats.h"
#include "tolerance/noise.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_TRIALS = 64, MARGIN = 3 };

typedef struct judgement {
    tn_chain chain;
    tn_host_buffer **expected, **trial;
    bool **in_doubt; /* for each element of each result */
    int64_t doubts;
} judgement;

static uint64_t code_at(tn_host_view view, int64_t index)
{
    return element_load(view.data, dtype_table[view.dtype].bits, index);
}

static bool are_equal(tn_host_view a, tn_host_view b, int64_t index)
{
    if (code_at(a, index) == code_at(b, index)) {
        return true;
    }
    double x = view_element(a, index).real, y = view_element(b, index).real;
    return tn_dtype_kind(a.dtype) == TN_KIND_FLOAT && (x == y || (isnan(x) && isnan(y)));
}

/* A result that small errors turn into an infinity or NaN, or out of one, may be anything. */
static bool accounts_for(double expected, double trial, double got)
{
    double moved = fabs(trial - expected);
    return !isfinite(moved) || fabs(got - expected) <= MARGIN * moved;
}

static tn_status run_chain(const judgement *j, tn_noise *noise, tn_host_buffer **results)
{
    for (int32_t i = 0; i < j->chain.result_count; i++) {
        tn_host_buffer_release(results[i]);
        results[i] = NULL;
    }
    TRY(j->chain.run(j->chain.context, noise, results));
    for (int32_t i = 0; i < j->chain.result_count; i++) {
        TRY(results[i] ? views_check(tn_host_buffer_view(results[i]), j->chain.got[i])
                       : fail(TN_ERR_INVALID_ARGUMENT, "the chain gave no result number %d", i));
    }
    return TN_OK;
}

static tn_status find_doubts(judgement *j, int32_t result)
{
    tn_host_view expected = tn_host_buffer_view(j->expected[result]), got = j->chain.got[result];
    bool *in_doubt = j->in_doubt[result] = malloc((size_t)got.length + 1);
    if (!in_doubt) {
        return fail(TN_ERR_OUT_OF_MEMORY, "no host memory is left");
    }
    for (int64_t i = 0; i < got.length; i++) {
        in_doubt[i] = !are_equal(expected, got, i);
        j->doubts += in_doubt[i];
    }
    return TN_OK;
}

static void settle_doubts(judgement *j, int32_t result)
{
    tn_host_view expected = tn_host_buffer_view(j->expected[result]), got = j->chain.got[result];
    tn_host_view trial = tn_host_buffer_view(j->trial[result]);
    for (int64_t i = 0; i < got.length; i++) {
        if (j->in_doubt[result][i] && !are_equal(expected, trial, i) &&
            accounts_for(view_element(expected, i).real, view_element(trial, i).real,
                         view_element(got, i).real)) {
            j->in_doubt[result][i] = false;
            j->doubts--;
        }
    }
}

static tn_difference remaining_doubts(const judgement *j, int32_t result)
{
    tn_difference found = {0};
    for (int64_t i = 0; i < j->chain.got[result].length; i++) {
        if (j->in_doubt[result][i] && found.count++ == 0) {
            found.first = i;
            found.expected = view_element(tn_host_buffer_view(j->expected[result]), i);
            found.got = view_element(j->chain.got[result], i);
        }
    }
    return found;
}

static tn_status judge(judgement *j, int32_t *result, tn_difference *found)
{
    TRY(run_chain(j, NULL, j->expected));
    for (int32_t i = 0; i < j->chain.result_count; i++) {
        TRY(find_doubts(j, i));
    }
    for (int trial = 0; trial < MOST_TRIALS && j->doubts > 0; trial++) {
        tn_noise noise = noise_of_trial(trial, j->chain.precision);
        TRY(run_chain(j, &noise, j->trial));
        for (int32_t i = 0; i < j->chain.result_count; i++) {
            settle_doubts(j, i);
        }
    }
    for (*result = -1; j->doubts > 0 && found->count == 0;) {
        *found = remaining_doubts(j, ++*result);
    }
    return TN_OK;
}

static tn_status compare_chain(const tn_chain *chain, int32_t *result, tn_difference *found)
{
    judgement j = {0};
    if (chain && chain->size > sizeof chain->size) {
        sized_read(&j.chain, sizeof j.chain, chain);
    }
    if (!j.chain.run || j.chain.result_count < 0 || (j.chain.result_count && !j.chain.got)) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "expected a chain with its size, its function and its results set");
    }
    if (!precision_is_known(j.chain.precision)) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected a precision level, got %d",
                    (int)j.chain.precision);
    }
    if (!result) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected a place for the result's number, got NULL");
    }
    size_t count = (size_t)j.chain.result_count;
    j.expected = calloc(2 * count + 1, sizeof(tn_host_buffer *));
    j.in_doubt = calloc(count + 1, sizeof(bool *));
    tn_status status;
    if (j.expected && j.in_doubt) {
        j.trial = j.expected + count;
        status = judge(&j, result, found);
        for (size_t i = 0; i < count; i++) {
            tn_host_buffer_release(j.expected[i]);
            tn_host_buffer_release(j.trial[i]);
            free(j.in_doubt[i]);
        }
    } else {
        status = fail(TN_ERR_OUT_OF_MEMORY, "no host memory is left");
    }
    free((void *)j.expected);
    free((void *)j.in_doubt);
    return status;
}

tn_status tn_compare_chain(const tn_chain *chain, int32_t *result, tn_difference *difference)
{
    tn_difference found = {0};
    TRY(named_status(compare_chain(chain, result, &found), __func__));
    return sized_write(__func__, difference, &found, sizeof found);
}
