#include "op_arguments.h"
#include "frame/output.h"

#include <stdlib.h>
#include <string.h>
#include <tenon/io.h>

/* A path may hold '=' too, as in lr=0.1/weights.npy. */
static bool is_attribute(const char *word)
{
    size_t length = strcspn(word, "=/");
    return length && word[length] == '=' && tn_format_of_path(word) == TN_FORMAT_NONE;
}

/* Whether two words of the form NAME or NAME=VALUE, ended by a space or NUL, have one name. */
static bool same_attribute(const char *a, const char *b)
{
    size_t length = strcspn(a, "= ");
    return length == strcspn(b, "= ") && strncmp(a, b, length) == 0;
}

static const char *next_word(const char *words)
{
    words += strcspn(words, " ");
    return words + (*words == ' ');
}

static int check_attributes(const arguments *given, const op_arguments *parsed, const char *known)
{
    for (int32_t i = 0; i < parsed->attribute_count; i++) {
        const char *attribute = parsed->attributes[i];
        const char *word = known;
        while (*word && !same_attribute(word, attribute)) {
            word = next_word(word);
        }
        if (!*word) {
            return usage_error(given, "%s: unknown attribute '%.*s'; it takes %s", parsed->name,
                               (int)strcspn(attribute, "="), attribute, *known ? known : "none");
        }
    }
    for (const char *word = known; *word; word = next_word(word)) {
        int length = (int)strcspn(word, "= ");
        int count = 0;
        for (int32_t i = 0; i < parsed->attribute_count; i++) {
            count += same_attribute(word, parsed->attributes[i]);
        }
        if (count > 1 || (count == 0 && word[length] != '=')) {
            return usage_error(given, "%s: expected the attribute %.*s=VALUE once, got it %d times",
                               parsed->name, length, word, count);
        }
    }
    return EXIT_SUCCESS;
}

static int check_outputs(const arguments *given, const op_arguments *parsed, int32_t expected)
{
    if (parsed->output_count != expected) {
        return usage_error(given, "%s: expected %d output%s, each after -o, got %d", parsed->name,
                           expected, expected == 1 ? "" : "s", parsed->output_count);
    }
    for (int32_t i = 0; i < parsed->output_count; i++) {
        if (tn_format_of_path(parsed->outputs[i]) == TN_FORMAT_NONE) {
            return usage_error(given, "%s", tn_last_error());
        }
        for (int32_t j = 0; j < i; j++) {
            if (strcmp(parsed->outputs[i], parsed->outputs[j]) == 0) {
                return usage_error(given, "%s: each output needs a file of its own",
                                   parsed->outputs[i]);
            }
        }
    }
    return EXIT_SUCCESS;
}

static void sort_words(const arguments *given, op_arguments *parsed)
{
    size_t room = (size_t)given->operand_count + (size_t)given->flag_count;
    *parsed = (op_arguments){.name = given->operands[0],
                             .inputs = must(calloc(room, sizeof(char *))),
                             .attributes = must(calloc(room, sizeof(char *))),
                             .outputs = must(calloc(room, sizeof(char *)))};
    for (int i = 1; i < given->operand_count; i++) {
        const char *word = given->operands[i];
        if (is_attribute(word)) {
            parsed->attributes[parsed->attribute_count++] = word;
        } else {
            parsed->inputs[parsed->input_count++] = strcmp(word, "none") == 0 ? NULL : word;
        }
    }
    for (int i = 0; i < given->flag_count; i++) {
        if (strcmp(given->flags[i].flag->name, "--output") == 0) {
            parsed->outputs[parsed->output_count++] = given->flags[i].value;
        }
    }
}

int op_arguments_parse(const arguments *given, tn_device *device, op_arguments *parsed)
{
    sort_words(given, parsed);
    tn_op_info info = {.size = sizeof info};
    if ((device ? tn_device_op_describe(device, parsed->name, &info)
                : tn_op_describe(parsed->name, &info)) != TN_OK) {
        return usage_error(given, "%s", tn_last_error());
    }
    if (parsed->input_count < info.min_inputs || parsed->input_count > info.max_inputs) {
        return usage_error(given, "%s: expected %s%s, got %d input file%s", parsed->name,
                           *info.inputs ? "the inputs " : "no input", info.inputs,
                           parsed->input_count, parsed->input_count == 1 ? "" : "s");
    }
    int status = check_attributes(given, parsed, info.attributes);
    return status == EXIT_SUCCESS ? check_outputs(given, parsed, info.outputs) : status;
}

void op_arguments_free(op_arguments *parsed)
{
    free(parsed->inputs);
    free(parsed->attributes);
    free(parsed->outputs);
}
