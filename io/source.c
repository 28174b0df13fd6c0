#include "source.h"
#include "message.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static source *list;

static void lock_list(void)
{
    pthread_mutex_lock(&list_lock);
}

static void unlock_list(void)
{
    pthread_mutex_unlock(&list_lock);
}

__attribute__((constructor)) static void hold_list_across_forks(void)
{
    pthread_atfork(lock_list, unlock_list, unlock_list);
}

/* Without O_NONBLOCK, a pipe would wait for a writer. */
static int open_for_reading(const char *path)
{
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

static char *map_or_null(size_t bytes, int protection, int flags, int descriptor)
{
    char *address = mmap(NULL, bytes, protection, MAP_PRIVATE | flags, descriptor, 0);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the C library's own constant */
    return address == MAP_FAILED ? NULL : address;
}

static bool is_same_file(const source *file, const struct stat *facts)
{
    return file->device == facts->st_dev && file->inode == facts->st_ino;
}

static tn_status examine(source *file, const char *path)
{
    struct stat facts;
    file->descriptor = open_for_reading(path);
    if (file->descriptor < 0) {
        return system_failure("open the file");
    }
    if (fstat(file->descriptor, &facts) != 0) {
        return system_failure("examine the file");
    }
    if (!S_ISREG(facts.st_mode)) {
        return fail(TN_ERR_IO, "expected a regular file, got a %s",
                    S_ISDIR(facts.st_mode) ? "directory" : "pipe or a device");
    }
    file->size = (size_t)facts.st_size;
    file->modified = facts.st_mtim;
    file->device = facts.st_dev;
    file->inode = facts.st_ino;
    return TN_OK;
}

source *source_open(const char *path)
{
    source *file = calloc(1, sizeof *file);
    if (!file) {
        (void)out_of_memory();
        return NULL;
    }
    source_retain(file);
    if (examine(file, path) != TN_OK) {
        source_close(file);
        return NULL;
    }
    lock_list();
    file->link = &list;
    file->next = list;
    if (list) {
        list->link = &file->next;
    }
    list = file;
    unlock_list();
    return file;
}

void source_settle(source *file, const char *path, bool in_place)
{
    struct rlimit limit;
    bool scarce =
        getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)file->descriptor >= limit.rlim_cur / 2;
    lock_list();
    if ((in_place || scarce) && !file->snapshot) {
        file->mapping = map_or_null(file->size, PROT_READ, 0, file->descriptor);
    }
    unlock_list();
    if (scarce && file->mapping && (file->path = realpath(path, NULL))) {
        close(file->descriptor);
        file->descriptor = -1;
    }
}

void source_close(source *file)
{
    if (file && file->descriptor >= 0) {
        close(file->descriptor);
    }
    source_release(file);
}

void source_retain(source *file)
{
    atomic_fetch_add(&file->references, 1);
}

void source_release(void *file)
{
    source *self = file;
    if (!self || atomic_fetch_sub(&self->references, 1) != 1) {
        return;
    }
    lock_list();
    if (self->link) {
        *self->link = self->next;
    }
    if (self->next) {
        self->next->link = self->link;
    }
    unlock_list();
    if (self->mapping || self->snapshot) {
        munmap(self->mapping ? self->mapping : self->snapshot, self->size);
    }
    free(self->path);
    free(self);
}

void source_page_out(void *file, void *start, size_t bytes)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t skipped = -(uintptr_t)start % page;
    /* The pages of a snapshot are the only copy. The lock keeps one from being taken meanwhile. */
    lock_list();
    if (!((source *)file)->snapshot && bytes > skipped) {
        (void)madvise((char *)start + skipped, (bytes - skipped) / page * page, MADV_DONTNEED);
    }
    unlock_list();
}

/* Each of these returns 0 or an errno. */
enum { SHRUNK = ENODATA, REWRITTEN = ETXTBSY };

/* A file that was written anew may have other data at any offset. */
static int check_unchanged(const source *file, int descriptor)
{
    struct stat facts;
    if (fstat(descriptor, &facts) != 0) {
        return 0;
    }
    if ((size_t)facts.st_size != file->size) {
        return (size_t)facts.st_size < file->size ? SHRUNK : REWRITTEN;
    }
    bool same = facts.st_mtim.tv_sec == file->modified.tv_sec &&
                facts.st_mtim.tv_nsec == file->modified.tv_nsec;
    return same ? 0 : REWRITTEN;
}

static int read_descriptor(const source *file, int descriptor, size_t offset, size_t bytes,
                           char *out)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t got = pread(descriptor, out + done, bytes - done, (off_t)(offset + done));
        if (got <= 0 && (got == 0 || errno != EINTR)) {
            return got ? errno : SHRUNK;
        }
        done += got > 0 ? (size_t)got : 0;
    }
    return check_unchanged(file, descriptor);
}

/* The kernel makes the copy, so a page that is gone is an error and not a signal. */
/* NOLINTNEXTLINE(readability-non-const-parameter): the kernel writes to `out` */
static int read_mapping(char *from, size_t bytes, char *out)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t got = process_vm_readv(getpid(), &(struct iovec){out + done, bytes - done}, 1,
                                       &(struct iovec){from + done, bytes - done}, 1, 0);
        if (got <= 0) {
            return got && errno != EFAULT ? errno : SHRUNK;
        }
        done += (size_t)got;
    }
    return 0;
}

/* If the path now names another file or none, only the mapping still reaches this one. */
static int read_by_path(const source *file, size_t offset, size_t bytes, char *out)
{
    struct stat facts;
    int descriptor = open_for_reading(file->path);
    int error = descriptor >= 0 && fstat(descriptor, &facts) == 0 && is_same_file(file, &facts)
                    ? read_descriptor(file, descriptor, offset, bytes, out)
                    : read_mapping(file->mapping + offset, bytes, out);
    if (descriptor >= 0) {
        close(descriptor);
    }
    return error;
}

tn_status source_read(const source *file, size_t offset, size_t bytes, void *out)
{
    int error = 0;
    if (!file->snapshot) {
        error = file->descriptor >= 0 ? read_descriptor(file, file->descriptor, offset, bytes, out)
                                      : read_by_path(file, offset, bytes, out);
    }
    /* Another thread's save may have begun meanwhile. It takes the snapshot before it writes. */
    const char *snapshot = file->snapshot;
    if (snapshot) {
        memcpy(out, snapshot + offset, bytes);
        error = file->was_rewritten ? REWRITTEN : 0;
    }
    if (error == REWRITTEN) {
        return fail(TN_ERR_IO, "the file was written to while it was open; open it again");
    }
    if (error == SHRUNK) {
        return fail(TN_ERR_IO, "the file was truncated while it was open: it had %zu bytes",
                    file->size);
    }
    errno = error;
    return error ? system_failure("read the file") : TN_OK;
}

tn_status source_check(const source *file)
{
    char nothing = 0;
    return source_read(file, 0, 0, &nothing);
}

char *source_read_start(const source *file, size_t bytes)
{
    char *start = malloc(bytes);
    if ((start ? source_read(file, 0, bytes, start) : out_of_memory()) != TN_OK) {
        free(start);
        return NULL;
    }
    return start;
}

static int detach(source *file, const char *path)
{
    char *copy = map_or_null(file->size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS, -1);
    if (!copy) {
        return ENOMEM;
    }
    int descriptor = open_for_reading(path);
    int error = descriptor >= 0 ? read_descriptor(file, descriptor, 0, file->size, copy) : errno;
    bool was_rewritten = error == REWRITTEN;
    error = was_rewritten ? 0 : error; /* tensors that use it in place must not lose their pages */
    if (descriptor >= 0) {
        close(descriptor);
    }
    /* mremap swaps the pages in one step, so other threads may go on reading. */
    if (!error &&
        (mprotect(copy, file->size, PROT_READ) != 0 ||
         (file->mapping && mremap(copy, file->size, file->size, MREMAP_MAYMOVE | MREMAP_FIXED,
                                  file->mapping) != file->mapping))) {
        error = errno;
    }
    if (error) {
        munmap(copy, file->size);
    } else {
        file->was_rewritten = was_rewritten;
        file->snapshot = file->mapping ? file->mapping : copy;
    }
    return error == SHRUNK ? 0 : error; /* a file that has shrunk has lost its values already */
}

tn_status source_detach_all(const char *path)
{
    struct stat facts;
    if (stat(path, &facts) != 0) {
        return errno == ENOENT ? TN_OK : system_failure("examine the file");
    }
    int error = 0;
    lock_list();
    for (source *file = list; file && !error; file = file->next) {
        if (is_same_file(file, &facts) && !file->snapshot) {
            error = detach(file, path);
        }
    }
    unlock_list();
    errno = error;
    return error ? system_failure("keep the old contents, which this process still uses") : TN_OK;
}
