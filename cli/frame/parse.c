#include "frame/parse.h"
#include "frame/output.h"

#include <stdlib.h>
#include <string.h>

const flag global_flags[] = {
    {"--config", NULL, "FILE", "read this config file instead of searching for one"},
    {"--device", NULL, "SPEC", "use the first of these that opens, as in 'cuda:1, cpu'"},
    {"--precision", NULL, "LEVEL", "allow kernels up to strict, relaxed or reduced"},
    {"--json", NULL, NULL, "print the result as JSON"},
    {"--help", "-h", NULL, "print this help"},
    {"--version", NULL, NULL, "print the release"},
    {"--manual", NULL, NULL, "print the manual page, as roff"},
    {0},
};

static bool is_named(const char *name, const char *word, size_t length)
{
    return name && strlen(name) == length && strncmp(name, word, length) == 0;
}

static const flag *find_flag(const flag *flags, const char *word, size_t length)
{
    for (; flags && flags->name; flags++) {
        if (is_named(flags->name, word, length) || is_named(flags->alias, word, length)) {
            return flags;
        }
    }
    return NULL;
}

/* Takes the flag at `**word`, and moves on to its value if that is the next word. */
static int take_flag(arguments *given, char ***word)
{
    const char *text = **word;
    size_t length = strcspn(text, "=");
    const flag *found = find_flag(given->command ? given->command->flags : NULL, text, length);
    found = found ? found : find_flag(global_flags, text, length);
    if (!found) {
        return usage_error(given, "unknown flag '%.*s'", (int)length, text);
    }
    const char *value = text[length] ? text + length + 1 : NULL;
    if (value && !found->value) {
        return usage_error(given, "%s takes no value, got '%s'", found->name, value);
    }
    if (!value && found->value && !(value = *++*word)) {
        return usage_error(given, "expected %s after %s", found->value, text);
    }
    given->flags[given->flag_count++] = (given_flag){.flag = found, .value = value ? value : ""};
    return EXIT_SUCCESS;
}

static int take_command(const command *const *commands, const char *name, arguments *given)
{
    char list[300] = "";
    for (; *commands; commands++) {
        if (strcmp((*commands)->name, name) == 0) {
            given->command = *commands;
            return EXIT_SUCCESS;
        }
        size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s", used ? ", " : "", (*commands)->name);
    }
    return *name ? usage_error(given, "unknown command '%s'; expected one of %s", name, list)
                 : usage_error(given, "expected a command, one of %s", list);
}

static int take_words(const command *const *commands, char **word, arguments *given)
{
    bool flags_ended = false;
    int status = EXIT_SUCCESS;
    for (; status == EXIT_SUCCESS && *word; word += status == EXIT_SUCCESS) {
        if (!flags_ended && strcmp(*word, "--") == 0) {
            flags_ended = true;
        } else if (!flags_ended && (*word)[0] == '-' && (*word)[1]) {
            status = take_flag(given, &word);
        } else if (given->command) {
            given->operands[given->operand_count++] = *word;
        } else if (strcmp(*word, "help") == 0) {
            const flag *help = find_flag(global_flags, "-h", 2);
            given->flags[given->flag_count++] = (given_flag){.flag = help, .value = ""};
        } else {
            status = take_command(commands, *word, given);
        }
    }
    return status;
}

static int check_operands(const arguments *given)
{
    const command *chosen = given->command;
    if (given->operand_count < chosen->min_operands) {
        return usage_error(given, "too few arguments; expected 'tenon %s %s'", chosen->name,
                           chosen->operands);
    }
    if (given->operand_count > chosen->max_operands) {
        return usage_error(given, "unexpected argument '%s'; expected 'tenon %s%s%s'",
                           given->operands[chosen->max_operands], chosen->name,
                           chosen->max_operands ? " " : "",
                           chosen->max_operands ? chosen->operands : "");
    }
    return EXIT_SUCCESS;
}

bool parse_arguments(const command *const *commands, int argc, char **argv, arguments *given,
                     int *status)
{
    *given = (arguments){.operands = must(calloc((size_t)argc + 1, sizeof(char *))),
                         .flags = must(calloc((size_t)argc + 1, sizeof(given_flag)))};
    *status = take_words(commands, argv + (argc > 0), given);
    if (*status != EXIT_SUCCESS) {
        return false;
    }
    if (flag_value(given, "--help")) {
        given->command ? print_help(given->command) : print_overview(commands);
        return false;
    }
    if (flag_value(given, "--manual")) {
        print_manual(commands);
        return false;
    }
    if (flag_value(given, "--version")) {
        printf("tenon %s\n", tn_version());
        return false;
    }
    given->config = flag_value(given, "--config");
    given->device = flag_value(given, "--device");
    given->precision = flag_value(given, "--precision");
    given->json = flag_value(given, "--json");
    *status = given->command ? check_operands(given) : take_command(commands, "", given);
    return *status == EXIT_SUCCESS;
}

void free_arguments(arguments *given)
{
    free(given->operands);
    free(given->flags);
}
