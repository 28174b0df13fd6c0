#include "check/runner/supervisor.h"

#include "frame/child.h"
#include "frame/clock.h"
#include "frame/output.h"
#include "frame/progress.h"

#include <stdlib.h>
#include <string.h>

static void record(check_run *r, outcome how, const char *message)
{
    result *entry = &r->results[r->current];
    free(entry->message);
    entry->outcome = how;
    entry->message = how == OUTCOME_FAILED || how == OUTCOME_SKIPPED ? must(strdup(message)) : NULL;
    if (how == OUTCOME_FAILED && r->on_failure) {
        progress_clear();
        r->on_failure(r, r->current);
    }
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
        progress_show(index, list->count, list->cases[index].name);
    } else {
        const char *listing = json_field(message, "listing");
        free(r->results[index].listing);
        r->results[index].listing = *listing ? must(strdup(listing)) : NULL;
        record(r, (outcome)how, json_field(message, "text"));
    }
    if (index == 0 && how == OUTCOME_PASSED && !r->opened) {
        r->opened = json_incref(message);
    }
}

void run_case_list(check_run *r)
{
    const case_list *list = r->work.list;
    r->results = must(calloc((size_t)list->count, sizeof *r->results));
    double began = seconds_now();
    int memory_hangs = 0;
    for (r->work.first = 1; r->work.first < list->count; r->work.first = r->current + 1) {
        r->current = 0;
        child_result end = child_run(
            &(child_job){.work = work, .receive = receive, .context = r, .timeout = r->timeout});
        if (end.ending != CHILD_FINISHED) {
            char *text = format_text("%s%s", end.text,
                                     end.ending == CHILD_HUNG ? " (--timeout sets the limit)" : "");
            record(r, OUTCOME_FAILED, text);
            free(text);
        } else if (r->current == list->count - 1) {
            record(r, OUTCOME_PASSED, "");
        }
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
        if (op == TN_OP_NONE && !is_graph && end.ending == CHILD_HUNG && ++memory_hangs == 2) {
            memset(r->work.abandoned, true, sizeof r->work.abandoned);
        }
    }
    progress_clear();
    r->seconds = seconds_now() - began;
}

void run_free(check_run *r)
{
    for (int32_t i = 0; i < r->work.list->count; i++) {
        free(r->results[i].message);
        free(r->results[i].listing);
    }
    free(r->results);
    json_decref(r->opened);
}
