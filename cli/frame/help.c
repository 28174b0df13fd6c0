#include "frame/output.h"
#include "frame/parse.h"

#include <ctype.h>

static void add_flags(json_t *table, const flag *flags)
{
    for (; flags && flags->name; flags++) {
        table_row(table, "  %s%s%s %s\t%s", flags->alias ? flags->alias : "",
                  flags->alias ? ", " : "", flags->name, flags->value ? flags->value : "",
                  flags->help);
    }
}

static void print_flags(const flag *own)
{
    json_t *table = json_array();
    add_flags(table, own);
    add_flags(table, global_flags);
    puts("\nFlags:");
    print_table(table);
}

void print_overview(const command *const *commands)
{
    puts("Usage: tenon [--config FILE] [--device SPEC] [--precision LEVEL] [--json] COMMAND "
         "[ARGUMENT...]\n\nCommands:");
    json_t *table = json_array();
    for (; *commands; commands++) {
        table_row(table, "  %s\t%s", (*commands)->name, (*commands)->summary);
    }
    print_table(table);
    print_flags(NULL);
    puts("\nThe flags may also follow the command. 'tenon COMMAND --help' describes one.\n"
         "The exit status is 0 for success, 1 for a failure and 2 for wrong usage.");
}

void print_help(const command *about)
{
    printf("Usage: tenon %s [FLAG...]%s%s\n\n%c%s.\n", about->name, about->operands ? " " : "",
           about->operands ? about->operands : "", toupper(*about->summary), about->summary + 1);
    if (about->details) {
        printf("\n%s\n", about->details);
    }
    print_flags(about->flags);
}
