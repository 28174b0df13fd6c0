#include "check/reports/junit.h"

#include "check/reports/reports.h"
#include "frame/escape.h"
#include "frame/output.h"

#include <stdlib.h>
#include <string.h>

static void put_escaped(FILE *to, const char *text)
{
    char *printable = escape_text(text);
    for (const char *at = printable; *at; at++) {
        fprintf(to, strchr("<>&\"", *at) ? "&#%d;" : "%c", *at);
    }
    free(printable);
}

static void put_counts(FILE *to, const tally *t)
{
    int32_t skipped = t->total[OUTCOME_SKIPPED] + t->total[OUTCOME_NOT_RUN];
    fprintf(to, " tests=\"%d\" failures=\"%d\" errors=\"0\" skipped=\"%d\" time=\"%.3f\">\n",
            t->total[OUTCOME_PASSED] + t->total[OUTCOME_FAILED] + skipped, t->total[OUTCOME_FAILED],
            skipped, t->seconds);
}

static void put_case(const check_run *r, int32_t index, FILE *to)
{
    const result *each = &r->results[index];
    const char *name = r->work.list->cases[index].name;
    fprintf(to, "    <testcase name=\"%s\" classname=\"%s.%.*s\" time=\"%.4f\">", name,
            route_label(each->route), case_group_length(name), name, each->seconds);
    if (each->outcome == OUTCOME_FAILED) {
        char *repeat = repeat_command(r, index);
        fputs("<failure message=\"", to);
        put_escaped(to, each->message);
        fputs("\">", to);
        put_escaped(to, repeat);
        fputs(each->call ? "\n" : "", to);
        put_escaped(to, each->call ? each->call : "");
        fputs("</failure>", to);
        free(repeat);
    } else if (each->outcome != OUTCOME_PASSED) {
        fputs("<skipped message=\"", to);
        put_escaped(to, each->message ? each->message : "an earlier case did not end");
        fputs("\"/>", to);
    }
    fputs("</testcase>\n", to);
}

void write_junit(const check_run *r, FILE *to)
{
    const case_list *list = r->work.list;
    tally all = tally_cases(r, 0, list->count);
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"tenon check ", to);
    put_escaped(to, json_field(r->opened, "device"));
    fputc('"', to);
    put_counts(to, &all);
    for (int32_t first = 0, end; first < list->count; first = end) {
        end = group_end(list, first);
        tally group = tally_cases(r, first, end);
        if (group.total[OUTCOME_UNCLAIMED] == end - first) {
            continue;
        }
        const char *name = list->cases[first].name;
        fprintf(to, "  <testsuite name=\"%.*s\"", case_group_length(name), name);
        put_counts(to, &group);
        for (int32_t i = first; i < end; i++) {
            if (r->results[i].outcome != OUTCOME_UNCLAIMED) {
                put_case(r, i, to);
            }
        }
        fputs("  </testsuite>\n", to);
    }
    fputs("</testsuites>\n", to);
}
