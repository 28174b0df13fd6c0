#include "parts.h"
#include "formats.h"
#include "message.h"
#include "open.h"

#include <string.h>

static tn_status check_part(const tn_file *whole, const tn_file *part)
{
    if (part->format != whole->format) {
        return malformed("expected a %s file, got a %s file", format_name(whole->format),
                         format_name(part->format));
    }
    for (const tn_file *other = part->next_part; other; other = other->next_part) {
        if (other->source->device == part->source->device &&
            other->source->inode == part->source->inode) {
            return malformed("it is the same file as '%s'",
                             shown(other->path + parts_folder_bytes(whole->path)).text);
        }
    }
    return TN_OK;
}

tn_file *parts_open(tn_file *whole, const char *path)
{
    tn_file *part = open_alone(path);
    if (!part) {
        return NULL;
    }
    part->next_part = whole->next_part;
    whole->next_part = part;
    return check_part(whole, part) == TN_OK ? part : NULL;
}

tn_status parts_adopt(tn_file *whole, tn_file *part, int64_t index)
{
    if (whole->count == FILE_MAX_MEMBERS) {
        return malformed("a model's files hold at most %d tensors in all", FILE_MAX_MEMBERS);
    }
    entry *moved = part->entries[index];
    if (file_append_entry(whole, moved) != TN_OK) {
        return failed();
    }
    moved->part = part;
    part->entries[index] = NULL;
    return TN_OK;
}

void parts_blame(const tn_file *whole, const char *path)
{
    blame(whole->format == TN_FORMAT_GGUF ? "part" : "shard",
          path + parts_folder_bytes(whole->path));
}

int parts_folder_bytes(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}
