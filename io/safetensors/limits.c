/* Quick passes over a header's text, which refuse what would be slow or large to parse. */
#include "message.h"
#include "safetensors/safetensors.h"

#include <stdlib.h>

/* Just past the string that opens at `at`, or the end of the text. */
static const char *skip_string(const char *at, const char *end)
{
    for (at++; at < end && *at != '"'; at++) {
        at += *at == '\\' && at + 1 < end;
    }
    return at + (at < end);
}

tn_status safetensors_check_counts(cursor text)
{
    int64_t depth = 0;
    int64_t members[3] = {0}; /* of the open object at each depth */
    while (text.at < text.end) {
        char next = *text.at;
        text.at = next == '"' ? skip_string(text.at, text.end) : text.at + 1;
        depth += (next == '{') - (next == '}');
        if (depth < 1 || depth > 2) {
            continue;
        }
        members[2] = depth == 1 ? 0 : members[2];
        /* The metadata is a member of the header, beside the tensors. */
        if (next == ':' && ++members[depth] > FILE_MAX_MEMBERS + (depth == 1)) {
            return safetensors_refuse_count(TN_ERR_FORMAT);
        }
    }
    return TN_OK;
}

tn_status safetensors_refuse_count(tn_status status)
{
    tn_set_error(status, "a file holds at most %d tensors and as many metadata pairs; split it",
                 FILE_MAX_MEMBERS);
    return failed();
}

/* Jansson goes on when its buffer cannot grow, and then reads past it. */
tn_status safetensors_check_room(cursor text)
{
    size_t length = (size_t)(skip_string(text.at, text.end) - text.at);
    if (length < 1 << 16) {
        return TN_OK;
    }
    void *volatile room = malloc(4 * length);
    tn_status status = room ? TN_OK : out_of_memory();
    free(room);
    return status;
}
