#include "config/device_spec.h"
#include "base/error.h"
#include "config/text.h"

#include <stdlib.h>
#include <string.h>

static bool is_word(const char *text, const char *punctuation)
{
    for (const char *at = text; *at; at++) {
        char letter = ascii_lower(*at);
        if (!(letter >= 'a' && letter <= 'z') && !(letter >= '0' && letter <= '9') &&
            !strchr(punctuation, letter)) {
            return false;
        }
    }
    return *text;
}

tn_status backend_name_check(const char *name)
{
    if (!is_word(name, "_-.")) {
        return fail(TN_ERR_CONFIG,
                    "expected a backend's name, made of ASCII letters, digits, '_', '-' and '.', "
                    "got '%.80s'",
                    name);
    }
    if (same_word(name, "auto")) {
        return fail(TN_ERR_CONFIG, "'auto' chooses a device, and cannot be a backend's name");
    }
    return TN_OK;
}

tn_status engine_name_check(const char *name)
{
    return is_word(name, "_-.")
               ? TN_OK
               : fail(TN_ERR_CONFIG, "expected auto or an engine's name, such as mpi, got '%.80s'",
                      name);
}

device_name *device_name_parse(arena *memory, const char *text)
{
    device_name *name = arena_zeroed(memory, sizeof *name);
    char *rest = name ? arena_copy(memory, text) : NULL;
    if (!rest) {
        return NULL;
    }
    text_lower(rest);
    name->backend = text_trim(strsep(&rest, ":"));
    name->which = rest ? text_trim(rest) : NULL;
    if (!is_word(name->backend, "_-.") || (name->which && !is_word(name->which, "_-.:/{}"))) {
        return fail_null(TN_ERR_CONFIG,
                         "expected a device as BACKEND, BACKEND:INDEX or BACKEND:UUID, with commas "
                         "between several, got '%.80s'",
                         text);
    }
    if (!name->which) {
        name->text = name->backend;
    } else if (backend_name_check(name->backend) == TN_OK) {
        name->text = arena_printf(memory, "%s:%s", name->backend, name->which);
    }
    return name->text ? name : NULL;
}

device_name *device_spec_parse(arena *memory, const char *spec)
{
    char *rest = arena_copy(memory, spec);
    if (!rest) {
        return NULL;
    }
    device_name *first = NULL;
    device_name **tail = &first;
    int count = 0;
    for (const char *item = NULL; (item = text_next_item(&rest));) {
        if (!*item && first && !rest) {
            break; /* a comma at the end */
        }
        if (++count > DEVICE_SPEC_MAX_NAMES) {
            return fail_null(TN_ERR_CONFIG, "a list holds at most %d devices",
                             DEVICE_SPEC_MAX_NAMES);
        }
        *tail = device_name_parse(memory, item);
        if (!*tail) {
            return NULL;
        }
        tail = &(*tail)->next;
    }
    return first;
}

bool device_name_matches(const device_name *name, int32_t index, const char *uuid)
{
    const char *which = name->which;
    if (!which) {
        return true;
    }
    size_t digits = strspn(which, "0123456789");
    if (!which[digits] && digits <= 9) {
        return strtol(which, NULL, 10) == index;
    }
    return same_word(which, uuid);
}
