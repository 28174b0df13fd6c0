#include "config/text_file.h"
#include "base/compiler.h"
#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

typedef struct contents {
    char *bytes; /* with a NUL after them */
    size_t count;
} contents;

static tn_status refuse_unreadable(const char *path, int error)
{
    if (error == EISDIR) {
        return fail(TN_ERR_CONFIG, "%s: expected a config file, got a directory", path);
    }
    return fail(TN_ERR_CONFIG, "%s: cannot read the config file: %s", path, strerror(error));
}

static tn_status refuse_large(const char *path)
{
    return fail(TN_ERR_CONFIG, "%s: a config file holds at most %d bytes, and this one is larger",
                path, TEXT_FILE_MAX_BYTES);
}

static tn_status read_all(arena *memory, const char *path, int file, contents *out)
{
    size_t capacity = 0;
    while (out->count <= TEXT_FILE_MAX_BYTES) {
        if (out->count == capacity) {
            capacity = capacity ? capacity * 4 : 2048;
            char *grown = arena_zeroed(memory, capacity + 1);
            if (!grown) {
                return failed();
            }
            out->bytes = out->count ? memcpy(grown, out->bytes, out->count) : grown;
        }
        ssize_t got = read(file, out->bytes + out->count, capacity - out->count);
        if (got == 0) {
            return TN_OK;
        }
        if (got < 0 && errno != EINTR) {
            return refuse_unreadable(path, errno);
        }
        out->count += got < 0 ? 0 : (size_t)got;
    }
    return refuse_large(path);
}

/* The 16 bits at `at`, or 0 past the end. */
static uint32_t unit_at(const contents *text, size_t at)
{
    const unsigned char *bytes = (const unsigned char *)text->bytes;
    size_t high = bytes[0] == 0xff;
    return at + 2 <= text->count ? (uint32_t)bytes[at + high] << 8 | bytes[at + !high] : 0;
}

static char *put_utf8(char *to, uint32_t point)
{
    static const unsigned char marks[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    *to++ = (char)(marks[more] | point >> 6 * more);
    while (more-- > 0) {
        *to++ = (char)(0x80 | (point >> 6 * more & 0x3f));
    }
    return to;
}

/* Windows tools write UTF-16 with a byte order mark. iconv would load its decoder from a file,
 * which neither a static program nor a sealed runtime can count on. */
static tn_status decode_utf16(arena *memory, const char *path, contents *text)
{
    if (strncmp(text->bytes, "\xff\xfe", 2) != 0 && strncmp(text->bytes, "\xfe\xff", 2) != 0) {
        return TN_OK;
    }
    char *decoded = arena_zeroed(memory, text->count * 2 + 1);
    if (!decoded) {
        return failed();
    }
    char *end = decoded;
    for (size_t at = 2; at < text->count; at += 2) {
        uint32_t point = unit_at(text, at);
        if (point >> 10 == 0xd800 >> 10 && unit_at(text, at + 2) >> 10 == 0xdc00 >> 10) {
            at += 2;
            point = 0x10000 + ((point & 0x3ff) << 10 | (unit_at(text, at) & 0x3ff));
        } else if (point >> 11 == 0xd800 >> 11 || at + 1 == text->count) {
            return fail(TN_ERR_CONFIG, "%s:1: cannot decode this UTF-16 text; save it as UTF-8",
                        path);
        }
        end = put_utf8(end, point);
    }
    *text = (contents){.bytes = decoded, .count = (size_t)(end - decoded)};
    return TN_OK;
}

static size_t line_end_length(const char *text)
{
    static const char *const ends[] = {"\r\n", "\n", "\r", "\xc2\x85", "\u2028", "\u2029"};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        if (*text == *ends[i] && strncmp(text, ends[i], strlen(ends[i])) == 0) {
            return strlen(ends[i]);
        }
    }
    return 0;
}

static tn_status unify_line_ends(const char *path, const contents *text)
{
    char *to = text->bytes;
    int line = 1;
    for (const char *from = text->bytes; from < text->bytes + text->count;) {
        size_t end = line_end_length(from);
        if (end) {
            *to++ = '\n';
            from += end;
            line++;
        } else if (*from) {
            *to++ = *from++;
        } else {
            return fail(TN_ERR_CONFIG,
                        "%s:%d: expected text, got a NUL byte; save the file as UTF-8", path, line);
        }
    }
    *to = '\0';
    return TN_OK;
}

char *text_file_read(arena *memory, const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        refuse_unreadable(path, errno);
        return NULL;
    }
    contents text = {0};
    tn_status status = read_all(memory, path, file, &text);
    close(file);
    if (status != TN_OK || decode_utf16(memory, path, &text) != TN_OK ||
        unify_line_ends(path, &text) != TN_OK) {
        return NULL;
    }
    return text.bytes;
}

char *text_file_copy(arena *memory, const char *name, const char *text)
{
    contents copy = {.count = strnlen(text, TEXT_FILE_MAX_BYTES + 1)};
    if (copy.count > TEXT_FILE_MAX_BYTES) {
        refuse_large(name);
        return NULL;
    }
    copy.bytes = arena_copy(memory, text);
    return copy.bytes && unify_line_ends(name, &copy) == TN_OK ? copy.bytes : NULL;
}
