#include "json/reader.h"
#include "message.h"
#include "safetensors/safetensors.h"

#include <errno.h>

/* Records that the text is malformed, since `what` should come next. */
static tn_status json_reader_expected(const json_reader *reader, const char *what)
{
    return malformed("malformed safetensors %s: expected %s at byte %td", reader->subject, what,
                     reader->text.at - reader->text.start);
}

/* After a failed allocation Jansson may blame the syntax, or drop a character and succeed. Only
 * errno tells. A malloc that finds memory in a second place leaves ENOMEM too, so it tries twice.
 */
json_t *json_reader_load(const char *text, size_t bytes, size_t flags, json_error_t *error)
{
    for (int attempt = 0; attempt < 2; attempt++) {
        errno = 0;
        json_t *value = json_loadb(text, bytes, flags, error);
        if (errno != ENOMEM) {
            return value;
        }
        json_decref(value);
    }
    errno = ENOMEM;
    return NULL;
}

json_t *json_reader_take_value(json_reader *reader, char opening, size_t limit, const char *what)
{
    cursor *text = &reader->text;
    if (cursor_peek(text) != opening && opening) {
        json_reader_expected(reader, what);
        return NULL;
    }
    if (cursor_peek(text) == '"' && safetensors_check_room(*text) != TN_OK) {
        return NULL;
    }
    size_t left = (size_t)(text->end - text->at);
    json_error_t error;
    json_t *value =
        json_reader_load(text->at, left < limit ? left : limit,
                         JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &error);
    text->at += error.position;
    if (value) {
        return value;
    }
    if (errno == ENOMEM || !*error.text) {
        (void)out_of_memory();
    } else if (json_error_code(&error) == json_error_null_character) {
        json_reader_expected(reader, "a string without \\u0000");
    } else if ((size_t)error.position >= limit) {
        (void)malformed("a description has at most %zu bytes, and this one has more", limit);
    } else {
        (void)malformed("the %s is not valid JSON at byte %td: %s", reader->subject,
                        text->at - text->start, shown(error.text).text);
    }
    return NULL;
}

tn_status json_reader_take_object(json_reader *reader, json_member_taker *take, void *context)
{
    cursor *text = &reader->text;
    if (!cursor_take(text, "{")) {
        return json_reader_expected(reader, "a JSON object");
    }
    if (cursor_take(text, "}")) {
        return TN_OK;
    }
    do {
        json_t *key = json_reader_take_value(reader, '"', SIZE_MAX, "a name in double quotes");
        if (!key) {
            return failed();
        }
        tn_status status = cursor_take(text, ":") ? take(context, json_string_value(key))
                                                  : json_reader_expected(reader, "':'");
        json_decref(key);
        if (status != TN_OK) {
            return status;
        }
    } while (cursor_take(text, ","));
    return cursor_take(text, "}") ? TN_OK : json_reader_expected(reader, "',' or '}'");
}

tn_status json_reader_take_all(json_reader *reader, json_member_taker *take, void *context)
{
    if (safetensors_check_counts(reader->text) != TN_OK ||
        json_reader_take_object(reader, take, context) != TN_OK) {
        return failed();
    }
    return cursor_is_done(&reader->text)
               ? TN_OK
               : json_reader_expected(reader, "only white space after the JSON object");
}
