#include "check/forms/form_cases.h"
#include "check/forms/variant.h"
#include "check/harness/attempt.h"
#include "check/harness/leaks.h"
#include "check/harness/threads.h"
#include "frame/clock.h"
#include "frame/output.h"

#include <stdlib.h>
#include <time.h>

/* Each base has two sets of data. An output that is not written then holds the other's result. */
enum { BASES = BASE_LARGE + 1, MOST_CALLS = 2 * BASES };

/* Calls whose results have been judged. */
typedef struct repertoire {
    variant variants[BASES];
    attempt calls[MOST_CALLS];
    int count;
    uint64_t seed;
    double seconds; /* for which threads run them */
} repertoire;

static tn_status add_base(repertoire *r, const device_pair *pair, const check_case *c,
                          form_base base, rng *random)
{
    tn_status status = TN_OK;
    bool exists = variant_at_base(&r->variants[base], &c->spec, base);
    for (int i = 0; i < 2 && exists && status == TN_OK; i++) {
        attempt *a = &r->calls[r->count++];
        status = attempt_start(a, pair, &r->variants[base].spec, random);
        status = status == TN_OK ? attempt_judge_again(a) : status;
    }
    return status;
}

static void repertoire_free(repertoire *r)
{
    for (int i = 0; i < r->count; i++) {
        attempt_free(&r->calls[i]);
    }
}

/* A GPU adds the values of equal indices in any order. */
static bool is_repeatable(const attempt *a)
{
    return a->call.op.op != TN_OP_SCATTER && a->call.op.op != TN_OP_INDEX_ADD &&
           a->on.precision == TN_PRECISION_STRICT;
}

static tn_status judge_repeated(attempt *a)
{
    bool same = false;
    tn_status status = attempt_is_unchanged(a, &same);
    if (status != TN_OK || same || (status = attempt_judge_again(a)) != TN_OK ||
        !is_repeatable(a)) {
        return status;
    }
    return tn_set_error(TN_ERR_PLUGIN, "not repeatable: the same call gave other bits than before, "
                                       "though both results are within the tolerance");
}

/* More calls than a ring of 256 has slots, or for a product one of 1,024, are queued before any of
 * them is read. */
static tn_status queue_many(repertoire *r)
{
    const int calls = r->variants[BASE_SMALL].form->work ? 1100 : 270;
    attempt *queue = must(calloc((size_t)calls, sizeof *queue));
    tn_scope *scope = tn_scope_begin();
    tn_status status = TN_OK;
    int count = 0;
    for (; count < calls && status == TN_OK; count++) {
        queue[count] = attempt_share(&r->calls[count % 3 % 2]);
        status = attempt_invoke(&queue[count]);
    }
    for (int i = 0; i < count && status == TN_OK; i++) {
        if ((status = judge_repeated(&queue[i])) != TN_OK) {
            status = tn_set_error(status, "call %d of %d that were queued without a sync: %s",
                                  i + 1, calls, tn_last_error());
        }
    }
    free(queue);
    tn_scope_end(scope);
    return status;
}

static tn_status fail_again(void *context)
{
    return attempt_judge_index_error(context, attempt_invoke(context));
}

static tn_status check_failing_calls(const device_pair *pair, const check_case *c, rng *random)
{
    variant v;
    variant_at_base(&v, &c->spec, BASE_SMALL);
    if (v.op.family != TN_FAMILY_TAKE && v.op.family != TN_FAMILY_GATHER &&
        v.op.family != TN_FAMILY_LOSS) {
        return TN_OK;
    }
    v.row.edge = EDGE_INDEX_HIGH;
    attempt a;
    tn_status status = attempt_prepare(&a, pair, &v.spec, random);
    if (status == TN_OK) {
        status = expect_no_leak(pair->device, fail_again, &a, 8, "calls with a bad index");
    }
    attempt_free(&a);
    return status;
}

tn_status case_repeats(const device_pair *pair, const check_case *c, rng *random)
{
    repertoire r = {0};
    tn_status status = TN_OK;
    for (form_base base = 0; base <= BASE_LARGE && status == TN_OK; base++) {
        status = add_base(&r, pair, c, base, random);
    }
    status = status == TN_OK ? queue_many(&r) : status;
    /* The case `leaks` has seen to small calls. */
    for (int i = 2; i < r.count && status == TN_OK; i += 2) {
        status = attempt_expect_no_leak(&r.calls[i]);
        status = status == TN_OK ? judge_repeated(&r.calls[i]) : status;
    }
    status = status == TN_OK ? check_failing_calls(pair, c, random) : status;
    repertoire_free(&r);
    return status;
}

/* A thread that wakes takes the processor from one that is inside a kernel, so the naps make calls
 * overlap even where there are fewer processors than threads. */
static tn_status race(void *context, int thread)
{
    enum { FEWEST_CALLS = 12 };
    const repertoire *r = context;
    rng random = {r->seed + (uint64_t)thread};
    tn_status status = TN_OK;
    double end = seconds_now() + r->seconds;
    for (int i = 0; status == TN_OK && (i < FEWEST_CALLS || seconds_now() < end); i++) {
        tn_scope *scope = tn_scope_begin();
        attempt a = attempt_share(&r->calls[rng_below(&random, r->count)]);
        status = attempt_invoke(&a);
        status = status == TN_OK ? attempt_judge_again(&a) : status;
        tn_scope_end(scope);
        if (thread % 2 && rng_one_in(&random, 2)) {
            nanosleep(&(struct timespec){.tv_nsec = rng_below(&random, 100000)}, NULL);
        }
    }
    return status;
}

tn_status case_races(const device_pair *pair, const check_case *c, rng *random)
{
    const form *f = (const form *)c->spec.sample;
    repertoire r = {.seed = rng_bits(random)};
    r.seconds = f->work && !c->spec.scheme ? 0.06 : f->bases[BASE_LARGE] ? 0.015 : 0.004;
    tn_status status = TN_OK;
    for (form_base base = 0; base <= BASE_LARGE && status == TN_OK; base++) {
        status = add_base(&r, pair, c, base, random);
    }
    status = status == TN_OK ? threads_run(race, &r) : status;
    repertoire_free(&r);
    return status;
}
