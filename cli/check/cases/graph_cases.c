#include "check/cases/graph_cases.h"

#include "check/graphs/session.h"
#include "check/graphs/themes.h"
#include "check/graphs/twists.h"
#include "check/harness/leaks.h"
#include "check/harness/listing.h"
#include "check/harness/threads.h"
#include "routes.h"

#include <stdio.h>

enum { REPEATS_ON_A_THREAD = 4 };

static graph_spec themed(const device_pair *pair, const check_case *c, rng *random)
{
    return (graph_spec){pair, theme_draw, c->row, c->spec.dtype, rng_bits(random), false};
}

/* A graph that the device cannot run is no fault of its own if it cannot run the ops eagerly. */
static tn_status decline_if_unsupported(const session *failed, tn_status status)
{
    if (status != TN_ERR_UNSUPPORTED_OP && status != TN_ERR_UNSUPPORTED_DTYPE) {
        return status;
    }
    char message[512];
    snprintf(message, sizeof message, "%s", tn_last_error());
    session *eager = session_like(failed, failed->device);
    bool lacks = session_run(eager) == status;
    session_free(eager);
    return tn_set_error(lacks ? TN_DECLINED : status, "%s", message);
}

static tn_status compile(session *s, uint32_t flags)
{
    return decline_if_unsupported(s, session_compile(s, flags));
}

/* Makes the remaining runs, and judges them all. A failure gets the program's text. */
static tn_status conclude(session *s, tn_status status)
{
    if (status == TN_OK) {
        status = session_finish(s);
    }
    status = status == TN_OK ? session_judge(s) : decline_if_unsupported(s, status);
    if (status != TN_OK && status != TN_DECLINED && s->program) {
        listing_set(tn_program_to_string(s->program));
    }
    return status;
}

static tn_status try_graph(const graph_spec *spec, bool into, uint32_t flags)
{
    tn_scope *scope = tn_scope_begin();
    session *s = session_new(spec, into);
    tn_status status = compile(s, flags);
    status = status == TN_OK ? conclude(s, status) : status;
    session_free(s);
    tn_scope_end(scope);
    return status;
}

tn_status case_graph(const device_pair *pair, const check_case *c, rng *random)
{
    const graph_theme *theme = c->row;
    graph_spec spec = themed(pair, c, random);
    /* Guards change where outputs lie, so some graphs go without them. */
    tn_status status = tn_device_set_guards(pair->device, rng_one_in(random, 3));
    if (status == TN_OK) {
        status = try_graph(&spec, theme->flags & THEME_INTO, theme->compile_flags);
    }
    tn_status restored = tn_device_set_guards(pair->device, false);
    return status == TN_OK ? restored : status;
}

static graph_spec twisted(const device_pair *pair, const check_case *c, rng random, bool second)
{
    const graph_twist *twist = c->row;
    tn_dtype dtype = twist->dtypes[second] ? twist->dtypes[second] : TN_F32;
    return (graph_spec){pair, twist_draw, twist, dtype, rng_bits(&random), second};
}

bool graph_case_applies(const device_pair *pair, const check_case *c)
{
    if (c->spec.dtype) {
        return device_stores(pair->device, c->spec.dtype);
    }
    bool whole = true;
    for (int i = 0; i < 2; i++) {
        graph_spec spec = twisted(pair, c, (rng){0}, i);
        whole &= spec_is_offered(&spec);
    }
    return whole;
}

static tn_status blame(tn_status status, bool second)
{
    return status == TN_OK || status == TN_DECLINED
               ? status
               : tn_set_error(status, "in the %s graph: %s", second ? "second" : "first",
                              tn_last_error());
}

tn_status case_pair_together(const device_pair *pair, const check_case *c, rng *random)
{
    session *both[2];
    tn_status status = TN_OK;
    for (int i = 0; i < 2; i++) {
        graph_spec spec = twisted(pair, c, *random, i);
        both[i] = session_new(&spec, false);
        status = status == TN_OK ? blame(compile(both[i], TN_COMPILE_DEFAULT), i) : status;
    }
    for (int i = 0; i < 2 * SESSION_RUNS && status == TN_OK; i++) {
        status = session_run(both[i % 2]);
        status = status == TN_OK ? status : blame(conclude(both[i % 2], status), i % 2);
    }
    for (int i = 0; i < 2; i++) {
        status = status == TN_OK ? blame(conclude(both[i], status), i) : status;
        session_free(both[i]);
    }
    return status;
}

tn_status case_pair_in_turn(const device_pair *pair, const check_case *c, rng *random)
{
    tn_status status = TN_OK;
    for (int i = 0; i < 2 && status == TN_OK; i++) {
        graph_spec spec = twisted(pair, c, *random, i);
        status = blame(try_graph(&spec, false, TN_COMPILE_DEFAULT), i);
    }
    return status;
}

/* The case's row is the session whose program the threads share. */
static tn_status run_shared(const device_pair *pair, const check_case *c, rng *random)
{
    const session *owner = c->row;
    session *s = session_like(owner, pair->device);
    s->program = owner->program;
    s->data_seed = rng_bits(random);
    tn_status status = TN_OK;
    for (int i = 0; i < SESSION_RUNS * REPEATS_ON_A_THREAD && status == TN_OK; i++) {
        status = i % REPEATS_ON_A_THREAD ? session_repeat(s) : session_run(s);
    }
    status = status == TN_OK ? session_judge(s) : decline_if_unsupported(s, status);
    s->program = NULL;
    session_free(s);
    return status;
}

tn_status case_graph_threads(const device_pair *pair, const check_case *c, rng *random)
{
    graph_spec spec = themed(pair, c, random);
    session *owner = session_new(&spec, false);
    tn_status status = compile(owner, TN_COMPILE_DEFAULT);
    if (status == TN_OK) {
        status = run_on_threads(run_shared, pair, &(check_case){.row = owner}, random);
        status = status == TN_OK ? status : conclude(owner, status);
    }
    session_free(owner);
    return status;
}

static tn_status run_again(void *context)
{
    return session_repeat(context);
}

static tn_status compile_again(void *context)
{
    tn_scope *scope = tn_scope_begin();
    session *s = session_new(context, false);
    tn_status status = compile(s, TN_COMPILE_NO_CACHE);
    status = status == TN_OK ? session_finish(s) : status;
    session_free(s);
    tn_scope_end(scope);
    return status;
}

tn_status case_graph_leaks(const device_pair *pair, const check_case *c, rng *random)
{
    graph_spec spec = themed(pair, c, random);
    session *s = session_new(&spec, false);
    tn_status status = compile(s, TN_COMPILE_DEFAULT);
    if (status == TN_OK) {
        status = decline_if_unsupported(s, session_finish(s));
    }
    if (status == TN_OK) {
        status = expect_no_leak(pair->device, run_again, s, 8, "runs");
    }
    if (status == TN_OK) {
        status = expect_no_leak(pair->device, compile_again, &spec, 1, "programs");
    }
    session_free(s);
    return status;
}
