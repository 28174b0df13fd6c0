#include "check/runner/supervisor.h"

#include "check/collectives/world.h"
#include "check/harness/trail.h"
#include "frame/child.h"
#include "frame/clock.h"
#include "frame/output.h"
#include "frame/progress.h"

#include <stdlib.h>
#include <string.h>

/* The time that finding the cases which failures need may take, unless the run took longer. */
enum { NARROWING_SECONDS = 5 };

static void replace(char **text, const char *with)
{
    free(*text);
    *text = *with ? must(strdup(with)) : NULL;
}

static void record(check_run *r, outcome how, const char *message)
{
    result *entry = &r->results[r->current];
    free(entry->message);
    entry->outcome = how;
    entry->message = how == OUTCOME_FAILED || how == OUTCOME_SKIPPED ? must(strdup(message)) : NULL;
    entry->needs_from = r->oldest;
}

static void work(void *context)
{
    worker_run(&((const check_run *)context)->work);
}

/* A plugin may have damaged the worker, so the numbers in a message are checked. */
static void receive(void *context, json_t *message)
{
    check_run *r = context;
    const case_list *list = r->work.list;
    int index = 0, route = 0, how = -1;
    double seconds = 0;
    if (json_unpack(message, "{s:i, s:i, s?i, s?f}", "index", &index, "route", &route, "outcome",
                    &how, "seconds", &seconds) != 0 ||
        index < 0 || index >= list->count || route < 0 || route > TN_ROUTE_FALLBACK ||
        how >= OUTCOME_COUNT) {
        return;
    }
    r->current = index;
    r->results[index].route = (tn_route)route;
    r->results[index].seconds = seconds;
    if (how < 0) {
        r->oldest = r->oldest ? r->oldest : index;
        progress_show(index, list->count, list->cases[index].name);
    } else {
        replace(&r->results[index].listing, json_field(message, "listing"));
        replace(&r->results[index].call, json_field(message, "call"));
        replace(&r->results[index].call_before, json_field(message, "before"));
        record(r, (outcome)how, json_field(message, "text"));
    }
    if (index == 0 && how == OUTCOME_PASSED && !r->opened) {
        r->opened = json_incref(message);
    }
}

/* Runs one worker, from the job's first case until its last or until it ends. */
static child_ending run_worker(check_run *r)
{
    r->current = r->oldest = 0;
    trail_share();
    child_result end = child_run(&(child_job){.work = work,
                                              .receive = receive,
                                              .context = r,
                                              .timeout = r->timeout,
                                              .runs_exit_handlers = world_is_launched()});
    if (end.ending != CHILD_FINISHED) {
        char *text = format_text("%s%s", end.text,
                                 end.ending == CHILD_HUNG ? " (--timeout sets the limit)" : "");
        record(r, OUTCOME_FAILED, text);
        free(text);
        trail calls = trail_read();
        replace(&r->results[r->current].call, calls.call);
        replace(&r->results[r->current].call_before, calls.before);
    } else if (r->current == r->work.list->count - 1) {
        record(r, OUTCOME_PASSED, "");
    }
    return end.ending;
}

/* Whether case `last` fails in a new process that starts at case `first`. */
static bool fails_from(const check_run *r, int32_t first, int32_t last)
{
    const worker_job *job = &r->work;
    check_run again = {.work = {.given = job->given,
                                .library = job->library,
                                .list = job->list,
                                .seed = job->seed,
                                .first = first,
                                .last = last},
                       .timeout = r->timeout,
                       .results = must(calloc((size_t)job->list->count, sizeof *again.results))};
    run_worker(&again);
    bool fails = again.results[last].outcome == OUTCOME_FAILED;
    run_free(&again);
    return fails;
}

/* A failure may need any case that its process ran before it. This tries each without those, and
 * then with the cases of its own op alone. A pass for each op's first failure comes first. */
static void narrow_failures(check_run *r)
{
    const case_list *list = r->work.list;
    double deadline =
        seconds_now() + (r->seconds > NARROWING_SECONDS ? r->seconds : NARROWING_SECONDS);
    for (int pass = 0; pass < 2; pass++) {
        for (int32_t i = 1, previous = 0; i < list->count - 1 && seconds_now() < deadline; i++) {
            result *each = &r->results[i];
            if (each->outcome != OUTCOME_FAILED) {
                continue;
            }
            int32_t group = case_group_start(list, i);
            bool is_first = previous < group;
            previous = i;
            if (is_first != (pass == 0) || each->needs_from == i) {
                continue;
            }
            if (fails_from(r, i, i)) {
                each->needs_from = i;
            } else if (group > each->needs_from && group < i && fails_from(r, group, i)) {
                each->needs_from = group;
            }
        }
    }
}

void run_case_list(check_run *r)
{
    const case_list *list = r->work.list;
    r->results = must(calloc((size_t)list->count, sizeof *r->results));
    double began = seconds_now();
    int memory_hangs = 0;
    r->work.last = list->count - 2;
    for (r->work.first = 1; r->work.first < list->count; r->work.first = r->current + 1) {
        child_ending ending = run_worker(r);
        if (r->current == 0) {
            break;
        }
        /* The op's other cases would most likely fail in the same way, and each would need a new
         * process. */
        tn_op op = list->cases[r->current].op;
        r->work.abandoned[op] |= op != TN_OP_NONE;
        bool is_graph = list->cases[r->current].row != NULL;
        r->work.graphs_abandoned |= is_graph;
        /* Every op uses the memory functions, so if those hang, each op would hang until its
         * timeout too. */
        if (op == TN_OP_NONE && !is_graph && ending == CHILD_HUNG && ++memory_hangs == 2) {
            memset(r->work.abandoned, true, sizeof r->work.abandoned);
        }
    }
    r->seconds = seconds_now() - began;
    if (!world_is_launched()) { /* the other ranks would not repeat a case with this one */
        narrow_failures(r);
    }
    progress_clear();
}

void run_free(check_run *r)
{
    for (int32_t i = 0; i < r->work.list->count; i++) {
        free(r->results[i].message);
        free(r->results[i].listing);
        free(r->results[i].call);
        free(r->results[i].call_before);
    }
    free(r->results);
    json_decref(r->opened);
}
