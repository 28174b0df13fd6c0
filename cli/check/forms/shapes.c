#include "check/forms/form_cases.h"
#include "check/forms/variant.h"
#include "check/harness/attempt.h"

/* What a call costs beside its elements, as a number of those. */
enum { CALL_COST = 2000 };

static tn_status draw_calls(const device_pair *pair, const check_case *c, rng *random,
                            int64_t budget, int64_t limit)
{
    tn_status verdict = TN_DECLINED, status = TN_DECLINED;
    for (int i = 0; attempts_go_on(&verdict, status) && budget > 0; i++) {
        variant v;
        variant_draw(&v, &c->spec, limit, random);
        /* Guards make a call wait, and move its outputs, so some calls go without them. */
        status = (i % 3 == 2 ? attempt_whole : attempt_guarded)(pair, &v.spec, random);
        budget -= v.cost + CALL_COST;
    }
    return verdict;
}

tn_status case_drawn(const device_pair *pair, const check_case *c, rng *random)
{
    const form *f = (const form *)c->spec.sample;
    /* Products of 16-bit floats have code of their own, for matrix units. */
    bool has_units =
        f->work && TN_DTYPE_BIT(c->spec.dtype) & (TN_DTYPES_HALF | TN_DTYPE_BIT(TN_F32));
    int64_t budget = f->budget / (has_units ? 4 : 10);
    return draw_calls(pair, c, random, budget, budget / 16 > 1500 ? budget / 16 : 1500);
}

tn_status case_drawn_large(const device_pair *pair, const check_case *c, rng *random)
{
    int64_t budget = ((const form *)c->spec.sample)->budget;
    return draw_calls(pair, c, random, budget, budget / 8 > 16384 ? budget / 8 : 16384);
}

/* The sizes of a sweep, which end with 0. The first list has every remainder of a vector of 32, and
 * the neighbours of powers of two. The second is for a fast path that wants the other sizes
 * aligned.
 */
static const int64_t all_sizes[] = {1,   2,   3,   4,   5,    6,    7,    8,    9,    10,  11,  12,
                                    13,  14,  15,  16,  17,   18,   19,   20,   21,   22,  23,  24,
                                    25,  26,  27,  28,  29,   30,   31,   32,   33,   40,  48,  56,
                                    63,  64,  65,  80,  96,   127,  128,  129,  192,  255, 256, 257,
                                    384, 511, 512, 513, 1023, 1024, 1025, 2048, 2049, 0};
static const int64_t few_sizes[] = {1, 2, 3, 4, 5, 6, 7, 8, 12, 17, 24, 33, 0};

static tn_status sweep(const device_pair *pair, const variant *base, const int64_t *sizes, int step,
                       rng *random)
{
    enum { MOST_COST = 30000 };
    tn_status verdict = TN_DECLINED, status = TN_DECLINED;
    for (int knob = 0; knob < KNOB_COUNT; knob++) {
        for (int i = 0; variant_is_size(base, knob) && sizes[i] && attempts_go_on(&verdict, status);
             i++) {
            variant v = *base;
            variant_set_number(&v, knob, sizes[i]);
            if (i % step == 0 && variant_render(&v) && v.cost <= MOST_COST) {
                status = attempt_guarded(pair, &v.spec, random);
            }
        }
    }
    attempts_go_on(&verdict, status);
    return verdict;
}

/* The last sweep comes back to shapes whose plans a cache has evicted. */
tn_status case_sizes(const device_pair *pair, const check_case *c, rng *random)
{
    variant small, aligned;
    variant_at_base(&small, &c->spec, BASE_SMALL);
    tn_status verdict = sweep(pair, &small, all_sizes, 1, random);
    if (attempts_go_on(&verdict, verdict) && small.form->work &&
        variant_at_base(&aligned, &c->spec, BASE_ALIGNED)) {
        attempts_go_on(&verdict, sweep(pair, &aligned, few_sizes, 1, random));
    }
    if (attempts_go_on(&verdict, verdict)) {
        attempts_go_on(&verdict, sweep(pair, &small, all_sizes, 7, random));
    }
    return verdict;
}
