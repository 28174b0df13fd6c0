#include "saving/destination.h"
#include "message.h"
#include "saving/descriptor.h"
#include "source.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/primitive.h>
#include <time.h>
#include <unistd.h>

enum { MAX_LINKS = 40, READER_WAIT_SECONDS = 2, POLLS_PER_SECOND = 100 };

static const char *last_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Such as /dev/stdout leads to. It stands for an open file, whatever name that has now. */
static bool is_descriptor_link(const char *path)
{
    struct stat link;
    struct stat proc;
    return lstat(path, &link) == 0 && lstat("/proc/self", &proc) == 0 && link.st_dev == proc.st_dev;
}

static tn_status follow_links(destination *place)
{
    char text[PATH_MAX];
    place->target = strdup(place->path);
    for (int links = 0; place->target && links < MAX_LINKS; links++) {
        ssize_t got = readlink(place->target, text, sizeof text);
        if (got <= 0) {
            break;
        }
        if (is_descriptor_link(place->target)) {
            place->obstacle = "the path stands for an open descriptor";
            break;
        }
        char *link = place->target;
        int kept = text[0] == '/' ? 0 : (int)(last_name(link) - link);
        if (asprintf(&place->target, "%.*s%.*s", kept, link, (int)got, text) < 0) {
            place->target = NULL;
        }
        free(link);
    }
    if (!place->target) {
        return out_of_memory();
    }
    size_t length = (size_t)(last_name(place->target) - place->target);
    place->folder = length ? strndup(place->target, length) : strdup("./");
    return place->folder ? TN_OK : out_of_memory();
}

static const char *find_obstacle(const destination *place)
{
    struct stat target;
    if (lstat(place->target, &target) == 0 ? !place->exists || !is_same_file(&target, &place->old)
                                           : place->exists || errno != ENOENT) {
        return "its links could not be followed";
    }
    if (destination_is_special(place)) {
        return "it is a pipe or a device";
    }
    return place->exists && place->old.st_nlink > 1 ? "it has other hard links" : NULL;
}

/* Only a clear refusal counts, since a file system need not have this check. */
static bool is_forbidden(const char *path, int access_mode)
{
    return faccessat(AT_FDCWD, path, access_mode, AT_EACCESS) != 0 &&
           (errno == EACCES || errno == EROFS || errno == ENOENT);
}

tn_status destination_find(destination *place, const char *path)
{
    place->path = path;
    place->exists = stat(path, &place->old) == 0;
    if (place->exists ? is_forbidden(path, W_OK) : errno != ENOENT) {
        return system_failure("write the file");
    }
    if (place->exists && (S_ISDIR(place->old.st_mode) || S_ISSOCK(place->old.st_mode))) {
        return fail(TN_ERR_IO, "expected the path of a file, got a %s",
                    S_ISDIR(place->old.st_mode) ? "directory" : "socket");
    }
    if (follow_links(place) != TN_OK) {
        return failed();
    }
    if (!place->exists && is_forbidden(place->folder, W_OK | X_OK)) {
        return system_failure("create a file in its folder");
    }
    place->obstacle = place->obstacle ? place->obstacle : find_obstacle(place);
    return TN_OK;
}

void destination_free(destination *place)
{
    free(place->folder);
    free(place->target);
}

bool destination_is_special(const destination *place)
{
    return place->exists && !S_ISREG(place->old.st_mode);
}

bool destination_is_same(const destination *a, const destination *b)
{
    if (a->exists || b->exists) {
        return a->exists && b->exists && is_same_file(&a->old, &b->old) &&
               !destination_is_special(a);
    }
    struct stat first;
    struct stat second;
    return strcmp(last_name(a->target), last_name(b->target)) == 0 &&
           stat(a->folder, &first) == 0 && stat(b->folder, &second) == 0 &&
           is_same_file(&first, &second);
}

/* Finds a full disk while the old bytes are still there, if the file system can tell. */
static tn_status check_room(const destination *place, off_t bytes)
{
    off_t size = place->old.st_size;
    int descriptor = bytes > size ? open(place->path, O_WRONLY | O_CLOEXEC) : -1;
    if (descriptor < 0) {
        return TN_OK;
    }
    tn_status status = TN_OK;
    if (fallocate(descriptor, FALLOC_FL_KEEP_SIZE, size, bytes - size) != 0 &&
        (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)) {
        status = system_failure("write the file");
        /* This gives back the blocks that the call did get. */
        (void)!ftruncate(descriptor, lseek(descriptor, 0, SEEK_END));
    }
    close(descriptor);
    return status;
}

tn_status destination_prepare(const destination *place, off_t bytes)
{
    if (!place->exists || destination_is_special(place)) {
        return TN_OK;
    }
    return check_room(place, bytes) == TN_OK && source_detach_all(place->path) == TN_OK
               ? tn_detach_helpers(place->path)
               : failed();
}

/* A blocking open would wait for ever for a reader that never comes. */
static int open_pipe(const char *path)
{
    for (int poll = 0; poll < READER_WAIT_SECONDS * POLLS_PER_SECOND; poll++) {
        int descriptor = open(path, O_WRONLY | O_CLOEXEC | O_NONBLOCK);
        if (descriptor >= 0) {
            fcntl(descriptor, F_SETFL, 0);
            return descriptor;
        }
        if (errno != ENXIO) {
            note_system_error("write the file");
            return -1;
        }
        nanosleep(&(struct timespec){.tv_nsec = 1000000000 / POLLS_PER_SECOND}, NULL);
    }
    tn_set_error(TN_ERR_IO,
                 "expected a file, or a pipe with a reader, got a pipe that no reader opened "
                 "within %d seconds",
                 READER_WAIT_SECONDS);
    return -1;
}

/* A reader that leaves early must give an error, and not end the program with SIGPIPE. */
static tn_status write_to_pipe(const char *path, int from)
{
    int pipe = open_pipe(path);
    if (pipe < 0) {
        return failed();
    }
    sigset_t broken_pipe;
    sigset_t earlier;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &earlier);
    tn_status status = descriptor_copy(pipe, from);
    if (status != TN_OK && !sigismember(&earlier, SIGPIPE)) {
        sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    return descriptor_close(pipe, status);
}

tn_status destination_overwrite(const destination *place, int from)
{
    if (place->exists && S_ISFIFO(place->old.st_mode)) {
        return write_to_pipe(place->path, from);
    }
    int to = open(place->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, DEFFILEMODE);
    if (to < 0) {
        return system_failure("write the file");
    }
    tn_status status = descriptor_copy(to, from);
    status = descriptor_close(to, status == TN_OK ? descriptor_sync(to) : status);
    if (status != TN_OK && !place->exists) {
        unlink(place->target);
    } else if (status != TN_OK && !destination_is_special(place)) {
        tn_set_error(status, "%s; it was being overwritten in place, and is now incomplete",
                     tn_last_error());
    }
    return status;
}
