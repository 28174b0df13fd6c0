#include "check/reports/reports.h"

#include "device_facts.h"
#include "frame/escape.h"
#include "frame/output.h"
#include "routes.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

tally tally_cases(const check_run *r, int32_t first, int32_t end)
{
    tally t = {0};
    for (const result *each = r->results + first; each < r->results + end; each++) {
        t.by_route[each->route][each->outcome]++;
        t.total[each->outcome]++;
        t.seconds += each->seconds;
    }
    return t;
}

int32_t group_end(const case_list *list, int32_t first)
{
    const char *name = list->cases[first].name;
    int32_t end = first + 1;
    while (end < list->count &&
           strncmp(name, list->cases[end].name, (size_t)case_group_length(name) + 1) == 0) {
        end++;
    }
    return end;
}

const char *route_label(tn_route route)
{
    return route == TN_ROUTE_NONE ? "device" : route_name(route);
}

static void put_word(FILE *to, const char *before, const char *word)
{
    if (!word) {
        return;
    }
    const char *plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:,+";
    bool quoted = !*word || word[strspn(word, plain)];
    fprintf(to, "%s%s", before, quoted ? "'" : "");
    for (; *word; word++) {
        fprintf(to, *word == '\'' ? "'\\%c'" : "%c", *word);
    }
    fputs(quoted ? "'" : "", to);
}

static bool needs_earlier_cases(const check_run *r, int32_t index)
{
    const result *each = &r->results[index];
    return each->outcome == OUTCOME_FAILED && each->needs_from > 0 && each->needs_from < index &&
           index < r->work.list->count - 1;
}

char *repeat_command(const check_run *r, int32_t index)
{
    const arguments *given = r->work.given;
    const check_case *c = &r->work.list->cases[index];
    char *text = NULL;
    size_t size = 0;
    FILE *to = must(open_memstream(&text, &size));
    put_word(to, "", program_invocation_name);
    put_word(to, " --config ", given->config);
    const char *chosen = r->opened && !r->work.library ? json_field(r->opened, "device") : NULL;
    put_word(to, " --device ", chosen ? chosen : given->device);
    put_word(to, " --precision ", given->precision);
    fputs(" check", to);
    put_word(to, " ", r->work.library);
    /* A failure to close may depend on every case that ran before, so all of those are repeated. */
    const check_case *cases = r->work.list->cases;
    bool closing = index == r->work.list->count - 1, ranged = needs_earlier_cases(r, index);
    bool alone = !closing && !ranged;
    put_word(to, " --filter ", alone ? c->name : flag_value(given, "--filter"));
    put_word(to, " --from ",
             ranged    ? cases[r->results[index].needs_from].name
             : closing ? flag_value(given, "--from")
                       : NULL);
    put_word(to, " --to ", ranged ? c->name : closing ? flag_value(given, "--to") : NULL);
    fputs(!alone && flag_value(given, "--quick") ? " --quick" : "", to);
    fputs(flag_value(given, "--huge") ? " --huge" : "", to);
    put_word(to, " --timeout ", flag_value(given, "--timeout"));
    fprintf(to, " --seed %" PRIu64, r->work.seed);
    fclose(to);
    return must(text);
}

void print_failure(const check_run *r, int32_t index)
{
    const result *failure = &r->results[index];
    if (index == 0) {
        report("cannot check the device: %s", failure->message);
        return;
    }
    char *repeat = repeat_command(r, index);
    print_line("FAIL %s (%s): %s\n  repeat: %s", r->work.list->cases[index].name,
               route_label(failure->route), failure->message, repeat);
    free(repeat);
    if (failure->call) {
        print_line("  call:   %s", failure->call);
    }
    if (failure->call_before) {
        print_line("  after:  %s", failure->call_before);
    }
    for (const char *line = failure->listing; line && *line;) {
        size_t length = strcspn(line, "\n");
        print_line("    %.*s", (int)length, line);
        line += length + (line[length] == '\n');
    }
}

/* Names the ops that have cases with this outcome. */
static void print_groups(const check_run *r, outcome how, const char *meaning)
{
    const case_list *list = r->work.list;
    int32_t total = tally_cases(r, 0, list->count).total[how];
    if (total == 0) {
        return;
    }
    printf("%" PRId32 " %s:", total, meaning);
    for (int32_t first = 0, end; first < list->count; first = end) {
        end = group_end(list, first);
        if (tally_cases(r, first, end).total[how]) {
            printf(" %.*s", case_group_length(list->cases[first].name), list->cases[first].name);
        }
    }
    putchar('\n');
}

/* A huge case runs only on request, so the reason why one did not is worth a line. */
static void print_huge_skips(const check_run *r)
{
    const char *previous = "";
    for (int32_t i = 0; i < r->work.list->count; i++) {
        const result *each = &r->results[i];
        if (each->outcome == OUTCOME_SKIPPED && r->work.list->cases[i].flags & SAMPLE_HUGE &&
            strcmp(each->message, previous) != 0) {
            print_line("SKIP %s: %s", r->work.list->cases[i].name, each->message);
            previous = each->message;
        }
    }
}

void print_summary(const check_run *r)
{
    for (int32_t i = 1; i < r->work.list->count; i++) {
        if (r->results[i].outcome == OUTCOME_FAILED) {
            print_failure(r, i);
        }
    }
    print_huge_skips(r);
    tally t = tally_cases(r, 0, r->work.list->count);
    fputs(t.total[OUTCOME_FAILED] ? "\n" : "", stdout);
    print_line("%s (%s%s) against %s, seed %" PRIu64 ", precision %s",
               json_field(r->opened, "device"), json_field(r->opened, "model"),
               isolation_note(r->opened), json_field(r->opened, "reference"), r->work.seed,
               json_field(r->opened, "precision"));
    json_t *table = json_array();
    table_row(table, "CASES\tPASSED\tFAILED");
    for (tn_route route = TN_ROUTE_NONE; route <= TN_ROUTE_FALLBACK; route++) {
        table_row(table, "%s\t%" PRId32 "\t%" PRId32, route_label(route),
                  t.by_route[route][OUTCOME_PASSED], t.by_route[route][OUTCOME_FAILED]);
    }
    print_table(table);
    print_groups(r, OUTCOME_SKIPPED,
                 "skipped for want of a fallback, a dtype, memory or an optional function");
    print_groups(r, OUTCOME_NOT_RUN, "not run after a crash, a hang or a lost device");
    if (*json_field(r->opened, "unchecked")) {
        print_line("some kernels need a higher level, and were not checked; add --precision %s",
                   json_field(r->opened, "unchecked"));
    }
    print_groups(r, OUTCOME_FAILED, "failed");
    printf("%s: %" PRId32 " passed and %" PRId32 " failed in %.1f s\n",
           t.total[OUTCOME_FAILED] ? "FAILED" : "PASSED", t.total[OUTCOME_PASSED],
           t.total[OUTCOME_FAILED], r->seconds);
}

static json_t *json_counts(const int32_t counts[OUTCOME_COUNT])
{
    return json_pack("{s:i, s:i, s:i, s:i}", "passed", counts[OUTCOME_PASSED], "failed",
                     counts[OUTCOME_FAILED], "skipped", counts[OUTCOME_SKIPPED], "not_run",
                     counts[OUTCOME_NOT_RUN]);
}

static json_t *json_cases(const check_run *r, outcome how)
{
    json_t *list = json_array();
    for (int32_t i = 0; i < r->work.list->count; i++) {
        const check_case *c = &r->work.list->cases[i];
        if (r->results[i].outcome == how) {
            const result *each = &r->results[i];
            char *repeat = repeat_command(r, i);
            json_array_append_new(
                list, json_pack("{s:s, s:s?, s:s, s:o, s:o, s:o, s:o, s:o}", "case", c->name, "op",
                                c->op ? tn_op_name(c->op) : NULL, "route", route_label(each->route),
                                "message", json_text(each->message), "call", json_text(each->call),
                                "after", json_text(each->call_before), "repeat", json_text(repeat),
                                "program", json_text(each->listing)));
            free(repeat);
        }
    }
    return list;
}

json_t *json_report(const check_run *r)
{
    const case_list *list = r->work.list;
    tally t = tally_cases(r, 0, list->count);
    json_t *routes = json_object(), *groups = json_object();
    for (tn_route route = TN_ROUTE_NONE; route <= TN_ROUTE_FALLBACK; route++) {
        json_object_set_new(routes, route_label(route), json_counts(t.by_route[route]));
    }
    for (int32_t first = 1, end; first < list->count - 1; first = end) {
        end = group_end(list, first);
        tally group = tally_cases(r, first, end);
        if (group.total[OUTCOME_UNCLAIMED] < end - first) {
            const char *name = list->cases[first].name;
            json_object_setn_new(groups, name, (size_t)case_group_length(name),
                                 json_counts(group.total));
        }
    }
    /* The seed is a string, because it may be too large for a JSON number. */
    char seed[24];
    snprintf(seed, sizeof seed, "%" PRIu64, r->work.seed);
    json_t *document = json_pack(
        "{s:b, s:O?, s:O?, s:O?, s:s, s:f}", "ok", t.total[OUTCOME_FAILED] == 0, "device",
        json_object_get(r->opened, "device"), "model", json_object_get(r->opened, "model"),
        "reference", json_object_get(r->opened, "reference"), "seed", seed, "seconds", r->seconds);
    json_object_update_new(
        document, json_pack("{s:O?, s:O?}", "precision", json_object_get(r->opened, "precision"),
                            "unchecked_precision", json_object_get(r->opened, "unchecked")));
    json_object_set_new(document, "isolated", json_boolean(*isolation_note(r->opened)));
    json_object_update_new(document, json_counts(t.total));
    json_object_update_new(document, json_pack("{s:o, s:o, s:o, s:o}", "routes", routes, "ops",
                                               groups, "failures", json_cases(r, OUTCOME_FAILED),
                                               "skips", json_cases(r, OUTCOME_SKIPPED)));
    return document;
}
