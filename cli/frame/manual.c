/* The manual page, from the same table as the help. */
#include "frame/parse.h"

#include <ctype.h>
#include <stdio.h>

static void put_roff(const char *text)
{
    for (bool line_start = true; *text; line_start = *text++ == '\n') {
        if (line_start && (*text == '.' || *text == '\'')) {
            fputs("\\&", stdout);
        }
        if (*text == '-' || *text == '\\') {
            fputs(*text == '-' ? "\\-" : "\\e", stdout);
        } else if (line_start && *text == '\n') {
            fputs(".PP\n", stdout);
        } else {
            putchar(*text);
        }
    }
}

static void put_flags(const flag *flags)
{
    for (; flags && flags->name; flags++) {
        fputs(".TP\n\\fB", stdout);
        put_roff(flags->alias ? flags->alias : "");
        fputs(flags->alias ? ", " : "", stdout);
        put_roff(flags->name);
        printf("\\fI %s\\fR\n", flags->value ? flags->value : "");
        put_roff(flags->help);
        putchar('\n');
    }
}

static void put_command(const command *about)
{
    fputs(".SS \"tenon ", stdout);
    put_roff(about->name);
    putchar(' ');
    put_roff(about->operands ? about->operands : "");
    printf("\"\n%c", toupper(*about->summary));
    put_roff(about->summary + 1);
    puts(".");
    if (about->details) {
        put_roff(about->details);
        putchar('\n');
    }
    put_flags(about->flags);
}

static const char *const environment[][2] = {
    {"TENON_CONFIG", "the config file, unless --config names one"},
    {"TENON_BACKENDS_PATH", "more folders of drop-ins, with colons between them"},
    {"TENON_CHECK_HANDLES", "1 makes every use of a released handle an error, and costs memory"},
    {"TENON_COLLECTIVES", "overrides the key 'collectives': auto, or an engine's name or path"},
    {"TENON_COLLECTIVE_TIMEOUT", "overrides the key 'collective_timeout': seconds, or none"},
    {"TENON_COMPILE_CACHE", "overrides the key 'compile_cache': a folder, auto or none"},
    {"TENON_DEVICE", "overrides the key 'device': auto, or a list such as 'cuda:1, cpu'"},
    {"TENON_FALLBACK", "overrides the key 'fallback': allow, warn or error"},
    {"TENON_LAYERS", "overrides the key 'layers': trace, verify, both or none"},
    {"TENON_LOG", "overrides the key 'log': error, warn, info or debug"},
    {"TENON_PRECISION",
     "overrides the key 'precision' of every device: strict, relaxed or reduced"},
    {0},
};

static const char *const files[][2] = {
    {"PREFIX/lib/tenon", "the installed plugins"},
    {"PREFIX/share/tenon/backends.d, /etc/tenon/backends.d", "the drop-ins, which add backends"},
    {"$XDG_CONFIG_HOME/tenon/tenon.ini, /etc/tenon/tenon.ini",
     "the config file: the first of these that exists"},
    {"PREFIX/share/doc/tenon", "the manual, and example configs"},
    {0},
};

static void put_list(const char *title, const char *const (*items)[2])
{
    printf(".SH %s\n", title);
    for (; (*items)[0]; items++) {
        printf(".TP\n\\fB%s\\fR\n", (*items)[0]);
        put_roff((*items)[1]);
        putchar('\n');
    }
}

void print_manual(const command *const *commands)
{
    printf(".TH TENON 1 \"\" \"Tenon %s\"\n", tn_version());
    puts(".SH NAME\ntenon \\- examine, test and use Tenon's tensor backends\n"
         ".SH SYNOPSIS\n.B tenon\n[\\fIFLAG\\fR...] \\fICOMMAND\\fR [\\fIARGUMENT\\fR...]\n"
         ".SH DESCRIPTION\n"
         "A program that links Tenon computes on the backends that an INI file chooses.\n"
         "This command reads the same config.\n"
         "Results go to standard output, and messages and progress to standard error.\n"
         ".SH FLAGS\nThese may come before or after the command.");
    put_flags(global_flags);
    puts(".SH COMMANDS");
    for (; *commands; commands++) {
        put_command(*commands);
    }
    puts(".SH EXIT STATUS\n0 for success, 1 for a failure, and 2 for wrong usage.");
    put_list("ENVIRONMENT", environment);
    put_list("FILES", files);
}
