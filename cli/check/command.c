#include "check/filter.h"
#include "check/reports/junit.h"
#include "check/reports/reports.h"
#include "check/tolerance_text.h"
#include "commands.h"
#include "frame/output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static int list_cases(const arguments *given, const case_list *list)
{
    json_t *names = json_array();
    for (int32_t i = 0; i < list->count; i++) {
        if (given->json) {
            json_array_append_new(names, json_string(list->cases[i].name));
        } else {
            puts(list->cases[i].name);
        }
    }
    if (given->json) {
        print_json(json_pack("{s:O}", "cases", names));
    }
    json_decref(names);
    return EXIT_SUCCESS;
}

static int list_tolerances(const arguments *given)
{
    tn_precision level = TN_PRECISION_STRICT;
    while (given->precision && strcasecmp(given->precision, tn_precision_name(level)) != 0) {
        if (!tn_precision_name(++level)) {
            return usage_error(given, "--precision: expected strict, relaxed or reduced, got '%s'",
                               given->precision);
        }
    }
    json_t *table = json_array(), *rules = json_object();
    table_row(table, "OP\tTOLERANCE FOR FLOATS");
    for (tn_op op = TN_OP_NONE + 1; op < TN_OP_COUNT; op++) {
        tolerance_text rule = tolerance_format(op, level);
        table_row(table, "%s\t%s", tn_op_name(op), rule.text);
        json_object_set_new(rules, tn_op_name(op), json_string(rule.text));
    }
    if (given->json) {
        print_json(json_pack("{s:O}", "tolerances", rules));
    } else {
        print_table(json_incref(table));
    }
    json_decref(table);
    json_decref(rules);
    return EXIT_SUCCESS;
}

static int run_and_report(check_run *r)
{
    const arguments *given = r->work.given;
    const char *path = flag_value(given, "--junit");
    FILE *junit = path ? fopen(path, "we") : NULL;
    if (path && !junit) {
        return report("cannot write %s: %s", path, strerror(errno));
    }

    run_case_list(r);
    bool passed = tally_cases(r, 0, r->work.list->count).total[OUTCOME_FAILED] == 0;
    if (r->results[0].outcome == OUTCOME_FAILED) {
        print_failure(r, 0);
    }
    if (given->json) {
        print_json(json_report(r));
    } else if (r->opened) {
        print_summary(r);
    }
    if (junit) {
        write_junit(r, junit);
        bool failed = ferror(junit);
        if (fclose(junit) != 0 || failed) {
            report("cannot write %s: %s", path, strerror(errno));
            passed = false;
        }
    }
    run_free(r);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int check(check_run *r)
{
    const arguments *given = r->work.given;
    if (given->operand_count == 0) {
        return run_and_report(r);
    }
    /* In a config, a bare name would mean the installed plugin folder. */
    const char *operand = given->operands[0];
    char *library = format_text("%s%s", strchr(operand, '/') ? "" : "./", operand);
    r->work.library = library;
    int status = run_and_report(r);
    free(library);
    return status;
}

static int run(const arguments *given)
{
    case_list list;
    bool huge = flag_value(given, "--huge");
    check_run r = {.work = {.given = given, .list = &list, .seed = 1}, .timeout = huge ? 600 : 30};
    if (!flag_count(given, "--seed", 0, UINT64_MAX, &r.work.seed) ||
        !flag_seconds(given, "--timeout", &r.timeout)) {
        return EXIT_USAGE;
    }
    if (flag_value(given, "--tolerances")) {
        return list_tolerances(given);
    }
    const char *filter = flag_value(given, "--filter");
    case_list_make(&list, (case_choice){filter, flag_value(given, "--quick"), huge});
    int status;
    if (list.count == 2 && !filter_selects(filter, list.cases[0].name) &&
        !filter_selects(filter, list.cases[1].name)) {
        status =
            usage_error(given, "no case matches '%s'; 'tenon check --list' names them", filter);
    } else if (!case_list_cut(&list, flag_value(given, "--from"), flag_value(given, "--to"))) {
        status =
            usage_error(given, "--from and --to must name cases that would run, in the order of "
                               "'tenon check --list'");
    } else {
        status = flag_value(given, "--list") ? list_cases(given, &list) : check(&r);
    }
    case_list_free(&list);
    return status;
}

const command check_command = {
    .name = "check",
    .operands = "[LIBRARY]",
    .max_operands = 1,
    .summary = "run the conformance suite on the device, or on a plugin file",
    .details =
        "Each op, dtype and layout that the device claims is compared with the host backend, with\n"
        "guard bytes around every output. Random graphs are compiled, and their runs compared\n"
        "with eager results. The memory functions, queued work, threads and leaks are checked\n"
        "too. Cases run in a child process, so a crash or a hang fails one case and the run goes\n"
        "on. With 'fallback = error', what would fall back is left out.\n"
        "\n"
        "A case has a name such as add/f32/small/flipped. A filter is shell patterns with commas\n"
        "between them, each matching a name up to any slash: 'add,sum/f32,*/f16,memory,graph'.",
    .flags = (const flag[]){{"--filter", "-f", "PATTERNS", "run only the cases that match"},
                            {"--from", NULL, "CASE", "leave out the cases before this one"},
                            {"--to", NULL, "CASE", "leave out the cases after this one"},
                            {"--quick", NULL, NULL,
                             "leave out large operands, most layouts and the long cases"},
                            {"--huge", NULL, NULL, "add the cases that need gigabytes and minutes"},
                            {"--seed", NULL, "N", "the seed of the random data (default 1)"},
                            {"--timeout", NULL, "SECONDS",
                             "how long one call may take before it counts as hung (default 30, or "
                             "600 with --huge)"},
                            {"--junit", NULL, "FILE", "also write the results as JUnit XML"},
                            {"--list", NULL, NULL, "print the names of the cases, and run none"},
                            {"--tolerances", NULL, NULL, "print each op's tolerance"},
                            {0}},
    .run = run,
};
