/* inih splits long lines, cuts section names, hides empty sections, continues indented lines and
 * knows no quotes. Its settings belong to the whole process, so the reader here makes up for all of
 * that instead: inih sees only the unindented head of each `key = value` line, and the headers and
 * whole values are taken from the text itself. */
#include "config/ini_file.h"
#include "base/error.h"
#include "config/text.h"
#include "config/text_file.h"

#include <ini.h>
#include <stdio.h>
#include <string.h>

typedef struct parser {
    arena *memory;
    char *rest;    /* the lines that are still to come */
    char *pending; /* the line that inih was given, until it has found a key there */
    int32_t line, count;
    ini_item **tail;
    tn_status status;
} parser;

static tn_status add_item(parser *state, char *name, char *value)
{
    if (++state->count > INI_MAX_ITEMS) {
        return fail(TN_ERR_CONFIG, "a config file holds at most %d sections and keys",
                    INI_MAX_ITEMS);
    }
    ini_item *item = arena_zeroed(state->memory, sizeof *item);
    if (!item) {
        return failed();
    }
    *item = (ini_item){.line = state->line, .name = text_lower(text_trim(name)), .value = value};
    *state->tail = item;
    state->tail = &item->next;
    return TN_OK;
}

static bool is_empty_or_comment(char *text)
{
    return strchr(";#", *text_skip_blanks(text)) != NULL;
}

static tn_status add_header(parser *state, char *line)
{
    char *end = strchr(line, ']');
    if (!end) {
        return fail(TN_ERR_CONFIG, "expected ']' to close the section name in '%.80s'", line);
    }
    if (!is_empty_or_comment(end + 1)) {
        return fail(TN_ERR_CONFIG, "expected the line to end after ']', got '%.80s'", end + 1);
    }
    *end = '\0';
    return add_item(state, line + 1, NULL);
}

static void cut_comment(char *text)
{
    while (*text) {
        char *next = text_skip_blanks(text);
        if (next != text && is_empty_or_comment(next)) {
            *text = '\0';
        } else {
            text = next != text ? next : text_step(text);
        }
    }
}

/* Quotes around the whole value go, and protect what is inside. Those of a list's items stay. */
static char *clean_value(char *text)
{
    char *start = text_skip_blanks(text);
    const char *closing = NULL;
    size_t opening = text_quote(start, &closing);
    if (opening) {
        char *end = strstr(start + opening, closing);
        if (!end) {
            return fail_null(TN_ERR_CONFIG, "expected a closing %s in the value %.80s", closing,
                             start);
        }
        if (is_empty_or_comment(end + strlen(closing))) {
            *end = '\0';
            return start + opening;
        }
    }
    cut_comment(text);
    return text_trim(text);
}

static int take_pair(void *context, const char *section, const char *key, const char *head)
{
    (void)section;
    parser *state = context;
    char *line = state->pending;
    char *separator = line ? strpbrk(line, "=:") : NULL;
    if (!separator || !head || !*key) {
        return 0;
    }
    state->pending = NULL;
    *separator = '\0';
    char *value = clean_value(separator + 1);
    state->status = value ? add_item(state, line, value) : failed();
    return state->status == TN_OK;
}

/* Writes the line up to its separator, without the blanks that align it. */
static tn_status write_head(char *line, char *head, size_t capacity)
{
    size_t length = strcspn(line, "=:");
    char separator = line[length];
    line[length] = '\0';
    size_t key_length = 0;
    for (char *at = line; *at; at = text_skip_blanks(line + key_length)) {
        key_length = (size_t)(text_step(at) - line);
    }
    line[length] = separator;
    if (separator && key_length > INI_MAX_KEY_BYTES) {
        return fail(TN_ERR_CONFIG, "a key has at most %d bytes, and '%.40s...' has %zu",
                    INI_MAX_KEY_BYTES, line, key_length);
    }
    snprintf(head, capacity, "%.*s%.1s\n", separator ? (int)key_length : 1, line, line + length);
    return TN_OK;
}

static char *next_pair(char *head, int capacity, void *context)
{
    parser *state = context;
    while (state->status == TN_OK && !state->pending && state->rest) {
        char *line = text_skip_blanks(strsep(&state->rest, "\n"));
        state->line++;
        if (*line == '[') {
            state->status = add_header(state, line);
        } else if (!is_empty_or_comment(line)) {
            state->pending = line;
            state->status = write_head(line, head, (size_t)capacity);
            return state->status == TN_OK ? head : NULL;
        }
    }
    return NULL;
}

tn_status ini_file_read(arena *memory, const char *path, const char *text, ini_item **items)
{
    *items = NULL;
    parser state = {.memory = memory, .tail = items};
    state.rest = text ? text_file_copy(memory, path, text) : text_file_read(memory, path);
    if (!state.rest) {
        return failed();
    }
    if (ini_parse_stream(next_pair, &state, take_pair, &state) < 0) {
        return fail(TN_ERR_OUT_OF_MEMORY, "%s: the host has no memory left to read it", path);
    }
    if (state.status == TN_OK && state.pending) {
        state.status = fail(TN_ERR_CONFIG,
                            "expected 'key = value', '[section]' or a comment after ';' or '#', "
                            "got '%.80s'",
                            text_trim(state.pending));
    }
    if (state.status != TN_OK) {
        error_prefix("%s:%d", path, state.line);
    }
    return state.status;
}
