#include "flags.h"
#include "console.h"

#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_FLAGS = sizeof((command_line){0}.flags) / sizeof(flag), FIRST_CODE = 256 };

static void print_usage(const command_line *line, FILE *stream)
{
    fprintf(stream, "Usage: %s [FLAG...]\n\n%s\n\n", line->program, line->summary);
    for (int i = 0; i < MOST_FLAGS && line->flags[i].name; i++) {
        const flag *each = &line->flags[i];
        int width = fprintf(stream, "  --%s %s", each->name, each->operand);
        fprintf(stream, "%*s%s\n", 23 - width, "", each->help);
    }
}

void flags_refuse(const command_line *line)
{
    print_usage(line, stderr);
    exit(2);
}

static bool take_value(const char *program, const flag *to, const char *value)
{
    char name[32], *end = NULL;
    snprintf(name, sizeof name, "--%s", to->name);
    if (to->count) {
        return console_count(program, name, value, to->count);
    }
    if (to->real) {
        *to->real = strtod(value, &end);
        if (end == value || *end != '\0' || !isfinite(*to->real) || *to->real < 0) {
            fprintf(stderr, "%s: %s: expected a number of 0 or more, got '%s'\n", program, name,
                    value);
            return false;
        }
    } else if (to->text) {
        *to->text = value;
    } else {
        *to->given = true;
    }
    return true;
}

void flags_read(const command_line *line, int argc, char **argv)
{
    struct option options[MOST_FLAGS + 2] = {{"help", no_argument, NULL, 'h'}};
    for (int i = 0; i < MOST_FLAGS && line->flags[i].name; i++) {
        int operand = line->flags[i].given ? no_argument : required_argument;
        options[i + 1] = (struct option){line->flags[i].name, operand, NULL, FIRST_CODE + i};
    }
    for (int code; (code = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (code == 'h') {
            print_usage(line, stdout);
            exit(0);
        }
        if (code < FIRST_CODE ||
            !take_value(line->program, &line->flags[code - FIRST_CODE], optarg)) {
            flags_refuse(line);
        }
    }
    if (optind < argc) {
        fprintf(stderr, "%s: expected a flag, got '%s'\n", line->program, argv[optind]);
        flags_refuse(line);
    }
}
