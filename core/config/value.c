#include "config/value.h"
#include "base/error.h"
#include "base/types/dtype.h"
#include "config/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

choice_list value_list_choices(const char *const *choices)
{
    choice_list list = {""};
    for (int32_t i = 0; choices[i]; i++) {
        size_t used = strlen(list.text);
        const char *joint = choices[i + 1] ? ", " : " or ";
        snprintf(list.text + used, sizeof list.text - used, "%s%s", i ? joint : "", choices[i]);
    }
    return list;
}

/* As value_choice, where `nearest` holds the text and may have been offered aliases. */
static tn_status choose(const char *what, nearest_word nearest, const char *const *choices,
                        int32_t *value)
{
    const char *text = nearest.word;
    for (int32_t i = 0; choices[i]; i++) {
        if (same_word(text, choices[i])) {
            *value = i;
            return TN_OK;
        }
    }
    const choice_list list = value_list_choices(choices);
    for (int32_t i = 0; choices[i]; i++) {
        nearest_offer(&nearest, choices[i]);
    }
    if (!*text || !nearest.best) {
        return fail(TN_ERR_CONFIG, "expected %s, got '%.80s'", list.text, text);
    }
    suggestion hint = nearest_suggestion(&nearest);
    return fail(TN_ERR_CONFIG, "unknown %s '%.80s'%s%s %s", what, text, hint.text,
                *hint.text ? " Expected" : "; expected", list.text);
}

tn_status value_choice(const char *what, const char *text, const char *const *choices,
                       int32_t *value)
{
    return choose(what, (nearest_word){.word = text}, choices, value);
}

static const char *const bool_words[] = {"true", "false", "yes", "no", "on", "off", "1", "0", NULL};

bool value_is_bool(const char *text)
{
    const char *const *word = bool_words;
    while (*word && !same_word(text, *word)) {
        word++;
    }
    return *word;
}

tn_status value_bool(const char *text, bool *value)
{
    int32_t index = 0;
    tn_status status = value_choice("value", text, bool_words, &index);
    if (status == TN_OK) {
        *value = index % 2 == 0;
    }
    return status;
}

tn_status value_int(const char *text, int64_t min, int64_t max, int64_t *value)
{
    char *end = NULL;
    errno = 0;
    int64_t number = strtoimax(text, &end, 10);
    if (end == text || *end || errno || number < min || number > max) {
        return fail(TN_ERR_CONFIG,
                    "expected a whole number from %" PRId64 " to %" PRId64 ", got '%.80s'", min,
                    max, text);
    }
    *value = number;
    return TN_OK;
}

/* The bytes in one of a unit, or 0. */
static uint64_t unit_bytes(const char *unit)
{
    static const char prefixes[] = "kmgt";
    if (!*unit || same_word(unit, "b")) {
        return 1;
    }
    const char *prefix = strchr(prefixes, ascii_lower(*unit));
    bool decimal = same_word(unit + 1, "b");
    if (!prefix ||
        !(decimal || !unit[1] || same_word(unit + 1, "ib") || same_word(unit + 1, "i"))) {
        return 0;
    }
    uint64_t bytes = 1;
    for (const char *step = prefixes; step <= prefix; step++) {
        bytes *= decimal ? 1000 : 1024;
    }
    return bytes;
}

tn_status value_bytes(const char *text, uint64_t *value)
{
    if (same_word(text, "none")) {
        *value = 0;
        return TN_OK;
    }
    /* strtod would follow the program's locale. */
    unsigned __int128 digits = 0;
    uint64_t divisor = 0;
    int count = 0;
    const char *at = text;
    for (; count < 19 && ((*at >= '0' && *at <= '9') || (*at == '.' && !divisor)); at++) {
        if (*at == '.') {
            divisor = 1;
        } else {
            digits = digits * 10 + (unsigned)(*at - '0');
            divisor *= 10;
            count++;
        }
    }
    while (text_blank(at)) {
        at += text_blank(at);
    }
    uint64_t unit = unit_bytes(at);
    unsigned __int128 bytes = digits * unit / (divisor ? divisor : 1);
    if (!count || !unit || (unit == 1 && divisor) || (digits && !bytes) || bytes > INT64_MAX) {
        return fail(TN_ERR_CONFIG,
                    "expected a size below 2^63 bytes such as 8GiB, 1.5 GB, 4096 or none, got "
                    "'%.80s'; the units are B, KiB, MiB, GiB, TiB, kB, MB, GB and TB",
                    text);
    }
    *value = (uint64_t)bytes;
    return TN_OK;
}

tn_status value_dtype(const char *text, tn_kind kind, tn_dtype *value)
{
    const char *names[TN_DTYPE_COUNT] = {0};
    size_t count = 0;
    nearest_word nearest = {.word = text};
    for (tn_dtype dtype = 1; dtype < TN_DTYPE_COUNT; dtype++) {
        bool named = same_word(text, tn_dtype_name(dtype));
        if (tn_dtype_kind(dtype) == kind && dtype != TN_QFLOAT) {
            names[count++] = tn_dtype_name(dtype);
            dtype_offer_name(&nearest, dtype);
        } else if (named) {
            return fail(TN_ERR_CONFIG, "expected kind %s, got dtype %s", tn_kind_name(kind),
                        tn_dtype_name(dtype));
        }
    }
    int32_t index = 0;
    tn_status status = choose("dtype", nearest, names, &index);
    if (status == TN_OK) {
        *value = tn_dtype_from_name(names[index]);
    }
    return status;
}
