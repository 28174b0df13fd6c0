#include "pattern.h"
#include "files.h"

#include <stdlib.h>
#include <string.h>

/* Unicode's white space. PCRE2's own \s has U+180E too. */
#define SPACE "\\t-\\r\\x{85}\\p{Z}"

static void spell_out_spaces(const char *pattern, char *out)
{
    bool in_class = false;
    for (const char *at = pattern; *at; at++) {
        if (*at != '\\' || at[1] == '\0') {
            in_class = *at == '[' || (in_class && *at != ']');
            *out++ = *at;
        } else if (*++at == 's') {
            out = stpcpy(out, in_class ? SPACE : "[" SPACE "]");
        } else if (*at == 'S' && !in_class) {
            out = stpcpy(out, "[^" SPACE "]");
        } else {
            *out++ = '\\';
            *out++ = *at;
        }
    }
}

pcre2_code *pattern_compile(const char *pattern)
{
    char *spelled = allocate(strlen(pattern) + 1, sizeof SPACE);
    if (!spelled) {
        return NULL;
    }
    spell_out_spaces(pattern, spelled);
    int code = 0;
    size_t offset = 0;
    pcre2_code *compiled =
        pcre2_compile((PCRE2_SPTR)spelled, PCRE2_ZERO_TERMINATED,
                      PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C, &code, &offset, NULL);
    free(spelled);
    if (!compiled) {
        PCRE2_UCHAR reason[128];
        pcre2_get_error_message(code, reason, sizeof reason);
        tn_set_error(TN_ERR_FORMAT, "PCRE2 refuses the pattern '%s': %s",
                     excerpt_of_text(pattern).text, (const char *)reason);
    }
    return compiled;
}
