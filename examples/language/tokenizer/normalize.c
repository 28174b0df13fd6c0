#include "normalize.h"
#include "files.h"
#include "utf8.h"

#include <stdio.h>
#include <stdlib.h>

#if HAS_UTF8PROC
#include <utf8proc.h>
#endif

static void write_marking(normalizer how, span text, FILE *out)
{
    for (size_t i = 0; i < text.length; i++) {
        if (how.marks_spaces && text.bytes[i] == ' ') {
            fputs(SPACE_MARK, out);
        } else {
            fputc(text.bytes[i], out);
        }
    }
}

bool normalize_can_compose(void)
{
    return HAS_UTF8PROC ||
           refuse("the normalizer \"NFC\" needs utf8proc; install it, and build the program again");
}

static bool write_valid(normalizer how, span text, FILE *out)
{
#if HAS_UTF8PROC
    if (how.composes && text.length > 0) {
        utf8proc_uint8_t *composed = NULL;
        utf8proc_ssize_t length =
            utf8proc_map((const utf8proc_uint8_t *)text.bytes, (utf8proc_ssize_t)text.length,
                         &composed, UTF8PROC_STABLE | UTF8PROC_COMPOSE);
        write_marking(how, (span){(const char *)composed, length < 0 ? 0 : (size_t)length}, out);
        free(composed);
        return length >= 0;
    }
#endif
    write_marking(how, text, out);
    return true;
}

char *normalize(normalizer how, span text, size_t *length)
{
    char *changed = NULL;
    FILE *out = open_memstream(&changed, length);
    bool done = out != NULL;
    if (done && how.adds_space && text.length > 0) {
        fputs(SPACE_MARK, out);
    }
    for (size_t at = 0; done && at < text.length; at++) {
        size_t valid = utf8_valid_length(text.bytes + at, text.length - at);
        done = write_valid(how, (span){text.bytes + at, valid}, out);
        at += valid;
        if (at < text.length) {
            fputc(text.bytes[at], out);
        }
    }
    done = done && !ferror(out);
    if (!out || fclose(out) != 0 || !done || !changed) {
        tn_set_error(TN_ERR_OUT_OF_MEMORY, "no memory for a text of %zu bytes", text.length);
        free(changed);
        return NULL;
    }
    return changed;
}
