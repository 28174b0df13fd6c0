#include "message.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

void note_null_handle(const char *function)
{
    if (tn_last_status() == TN_OK) {
        tn_set_error(TN_ERR_INVALID_ARGUMENT, "%s: expected a handle, got NULL", function);
    }
}

void note_system_error(const char *action)
{
    tn_set_error(errno == ENOMEM ? TN_ERR_OUT_OF_MEMORY : TN_ERR_IO, "cannot %s: %s", action,
                 strerror(errno));
}

void blame_path(const char *path)
{
    tn_set_error(failed(), "%s: %s", path, tn_last_error());
}

void blame(const char *kind, const char *name)
{
    tn_set_error(failed(), "%s '%s': %s", kind, shown(name).text, tn_last_error());
}

void blame_tensor(const char *name)
{
    blame("tensor", name);
}

shown_text shown(const char *text)
{
    shown_text result = {""};
    size_t used = 0;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        bool continues = (*at & 0xc0) == 0x80;
        if (used >= sizeof result.text - (continues ? 16 : 20)) {
            memcpy(result.text + used, "...", 4);
            break;
        }
        bool c1 = *at == 0xc2 && at[1] >= 0x80 && at[1] <= 0x9f;
        at += c1;
        if (c1 || *at < 0x20 || *at == 0x7f) {
            used += (size_t)snprintf(result.text + used, 5, "\\x%02x", *at);
        } else {
            result.text[used++] = (char)*at;
        }
    }
    return result;
}
