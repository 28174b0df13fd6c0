/* A split GGUF file is NAME-00001-of-00003.gguf and so on. Each part is a GGUF file with some of
 * the tensors, and the first has the model's metadata. */
#include "gguf/gguf.h"
#include "gguf/metadata.h"
#include "message.h"
#include "parts.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PART_ENDING "-%05" PRIu64 "-of-%05" PRIu64 ".gguf"

typedef struct place {
    uint64_t index, count;
} place;

static tn_status read_place(const tn_file *file, place *where)
{
    *where = (place){.index = 0, .count = 1};
    return gguf_read_setting(file, "split.no", PARTS_MAX, &where->index) == TN_OK
               ? gguf_read_setting(file, "split.count", PARTS_MAX, &where->count)
               : failed();
}

static tn_status check_place(const tn_file *part, place expected)
{
    place got;
    if (read_place(part, &got) != TN_OK) {
        return failed();
    }
    if (got.index != expected.index || got.count != expected.count) {
        return malformed("expected part %" PRIu64 " of %" PRIu64 ", got part %" PRIu64
                         " of %" PRIu64,
                         expected.index + 1, expected.count, got.index + 1, got.count);
    }
    return TN_OK;
}

static tn_status add_part(tn_file *file, int stem_bytes, place where)
{
    char *path = NULL;
    if (asprintf(&path, "%.*s" PART_ENDING, stem_bytes, file->path, where.index + 1, where.count) <
        0) {
        return out_of_memory();
    }
    tn_file *part = parts_open(file, path);
    tn_status status = part ? check_place(part, where) : failed();
    for (int64_t i = 0; status == TN_OK && i < part->count; i++) {
        status = parts_adopt(file, part, i);
    }
    if (status != TN_OK) {
        parts_blame(file, path);
    }
    free(path);
    return status;
}

static tn_status check_tensor_count(const tn_file *file)
{
    uint64_t count = (uint64_t)file->count;
    if (gguf_read_setting(file, "split.tensors.count", FILE_MAX_MEMBERS, &count) != TN_OK) {
        return failed();
    }
    return count == (uint64_t)file->count
               ? TN_OK
               : malformed("split.tensors.count is %" PRIu64 ", and the parts hold %" PRId64, count,
                           file->count);
}

tn_status gguf_join_parts(tn_file *file)
{
    place where;
    if (read_place(file, &where) != TN_OK) {
        return failed();
    }
    if (where.index > 0 || where.count < 2) {
        return TN_OK;
    }
    char ending[64];
    int ending_bytes = snprintf(ending, sizeof ending, PART_ENDING, (uint64_t)1, where.count);
    int stem_bytes = (int)strlen(file->path) - ending_bytes;
    if (stem_bytes < 0 || strcmp(file->path + stem_bytes, ending) != 0) {
        return malformed("it is the first of %" PRIu64 " parts, and the others are found only if "
                         "its name ends in %s",
                         where.count, ending);
    }
    while (++where.index < where.count) {
        if (add_part(file, stem_bytes, where) != TN_OK) {
            return failed();
        }
    }
    return check_tensor_count(file) == TN_OK ? file_build_indices(file) : failed();
}
