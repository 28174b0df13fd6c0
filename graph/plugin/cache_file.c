#include "graph/plugin/cache_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAGIC "tenon1\n"

typedef struct file_header {
    char magic[sizeof MAGIC];
    uint64_t count; /* of the bytes that follow */
    digest key, checksum;
} file_header;

static bool read_all(int file, void *to, size_t count)
{
    for (size_t done = 0; done < count;) {
        ssize_t got = read(file, (char *)to + done, count - done);
        if (got == 0 || (got < 0 && errno != EINTR)) {
            return false;
        }
        done += got > 0 ? (size_t)got : 0;
    }
    return true;
}

/* The file holds code that will run, so it must come from this user or the administrator. */
static const char *read_header(int file, digest key, file_header *header)
{
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) {
        return "is not a regular file";
    }
    if (status.st_uid != geteuid() && status.st_uid != 0) {
        return "belongs to another user";
    }
    if (!read_all(file, header, sizeof *header) ||
        memcmp(header->magic, MAGIC, sizeof MAGIC) != 0) {
        return "is not a compiled group";
    }
    if (!digest_equal(header->key, key)) {
        return "holds another group";
    }
    return header->count == (uint64_t)status.st_size - sizeof *header ? NULL
                                                                      : "has the wrong length";
}

/* It is not mapped, since another process could then cut it short under the plugin. */
static cache_contents read_contents(int file, const file_header *header)
{
    size_t count = (size_t)header->count;
    void *bytes = malloc(count ? count : 1);
    if (bytes && read_all(file, bytes, count) &&
        digest_equal(digest_of(bytes, count), header->checksum)) {
        futimens(file, NULL);
        return (cache_contents){.bytes = bytes, .count = count};
    }
    const char *flaw = bytes ? "is corrupt" : "does not fit in memory";
    free(bytes);
    return (cache_contents){.flaw = flaw};
}

cache_contents cache_file_read(const char *path, digest key)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    if (file < 0) {
        return (cache_contents){.flaw =
                                    errno == ENOENT || errno == ENOTDIR ? NULL : "does not open"};
    }
    file_header header;
    cache_contents contents = {.flaw = read_header(file, key, &header)};
    if (!contents.flaw) {
        contents = read_contents(file, &header);
    }
    close(file);
    return contents;
}

/* A write past the process's own limit would raise SIGXFSZ. */
static uint64_t within_file_size_limit(uint64_t bytes)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < bytes ? limit.rlim_cur : bytes;
}

int cache_draft_open(cache_draft *self, const char *path, uint64_t most_bytes)
{
    self->bytes = sizeof(file_header);
    self->most_bytes = within_file_size_limit(most_bytes);
    self->error = 0;
    hasher_begin(&self->checksum);
    if (self->bytes > self->most_bytes) {
        return EFBIG;
    }
    if (snprintf(self->path, sizeof self->path, "%s.XXXXXX", path) >= (int)sizeof self->path) {
        return ENAMETOOLONG;
    }
    self->file = mkostemp(self->path, O_CLOEXEC);
    return self->file < 0 ? errno : 0;
}

static void write_at(cache_draft *self, uint64_t place, const void *bytes, size_t count)
{
    for (size_t done = 0; done < count && !self->error;) {
        ssize_t put =
            pwrite(self->file, (const char *)bytes + done, count - done, (off_t)(place + done));
        self->error = put > 0 || (put < 0 && errno == EINTR) ? 0 : (put < 0 ? errno : EIO);
        done += put > 0 ? (size_t)put : 0;
    }
}

tn_status cache_draft_write(void *draft, const void *bytes, size_t count)
{
    cache_draft *self = draft;
    if (!self->error && count > self->most_bytes - self->bytes) {
        self->error = EFBIG;
    }
    write_at(self, self->bytes, bytes, count);
    if (self->error) {
        return TN_ERR_IO;
    }
    hasher_add(&self->checksum, bytes, count);
    self->bytes += count;
    return TN_OK;
}

/* A folder in the file's place may hold someone's work, so it is renamed and not emptied. */
static bool move_folder_aside(const char *path)
{
    char aside[PATH_MAX];
    if (rmdir(path) == 0) {
        return true;
    }
    return snprintf(aside, sizeof aside, "%s-XXXXXX", path) < (int)sizeof aside && mkdtemp(aside) &&
           (rename(path, aside) == 0 || rmdir(aside) == 0);
}

/* Nothing is synced: after a crash, the checksum finds a file that did not reach the disk. */
int cache_draft_commit(cache_draft *self, const char *path, digest key)
{
    const file_header header = {MAGIC, self->bytes - sizeof header, key,
                                hasher_end(&self->checksum)};
    write_at(self, 0, &header, sizeof header);
    if (close(self->file) != 0 && !self->error) {
        self->error = errno;
    }
    if (!self->error && rename(self->path, path) != 0 &&
        (errno != EISDIR || !move_folder_aside(path) || rename(self->path, path) != 0)) {
        self->error = errno;
    }
    if (self->error) {
        unlink(self->path);
    }
    return self->error;
}

void cache_draft_discard(cache_draft *self)
{
    close(self->file);
    unlink(self->path);
}
