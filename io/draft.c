#include "draft.h"
#include "message.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK_BYTES = 8 << 20, NEW_FILE_MODE = 0666 };

/* Gives the draft a name that nothing else has: that of a new file, or of the nameless file
 * `nameless` if that is not negative. Returns the descriptor, or -1. */
static int claim_name(draft *file, int nameless)
{
    static atomic_uint serial;
    char source[40];
    snprintf(source, sizeof source, "/proc/self/fd/%d", nameless);
    for (;;) {
        char *name = NULL;
        if (asprintf(&name, "%s/.tenon-%d-%u.tmp", file->folder, getpid(), serial++) < 0) {
            errno = ENOMEM;
            return -1;
        }
        int descriptor = nameless;
        if (nameless < 0) {
            descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, NEW_FILE_MODE);
        } else if (linkat(AT_FDCWD, source, AT_FDCWD, name, AT_SYMLINK_FOLLOW) != 0) {
            descriptor = -1;
        }
        if (descriptor >= 0) {
            file->temporary = name;
            return descriptor;
        }
        int error = errno;
        free(name);
        errno = error;
        if (error != EEXIST) {
            return -1;
        }
    }
}

/* A nameless file leaves nothing behind after a kill, but not every file system has them. */
static int create(draft *file)
{
    int descriptor = access("/proc/self/fd", X_OK) == 0
                         ? open(file->folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, NEW_FILE_MODE)
                         : -1;
    return descriptor >= 0 ? descriptor : claim_name(file, -1);
}

tn_status draft_begin(draft *file, const char *path)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
        return fail(TN_ERR_IO, "expected the path of a regular file, got a %s",
                    S_ISDIR(old.st_mode) ? "directory" : "pipe or a device");
    }
    if (exists ? access(path, W_OK) != 0 : errno != ENOENT) {
        return system_failure("write the file");
    }
    file->target = exists ? realpath(path, NULL) : strdup(path);
    char *copy = file->target ? strdup(file->target) : NULL;
    file->folder = copy ? strdup(dirname(copy)) : NULL;
    free(copy);
    int descriptor = file->folder ? create(file) : -1;
    if (descriptor < 0) {
        return system_failure("create a file in its folder");
    }
    if (exists) {
        fchmod(descriptor, old.st_mode & 0777); /* a file system without modes refuses */
    }
    file->stream = fdopen(descriptor, "wb");
    if (!file->stream) {
        close(descriptor);
        return out_of_memory();
    }
    return TN_OK;
}

static const char *last_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool draft_collides(const draft *a, const draft *b)
{
    struct stat first;
    struct stat second;
    return stat(a->folder, &first) == 0 && stat(b->folder, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino &&
           strcmp(last_name(a->target), last_name(b->target)) == 0;
}

tn_status draft_write(draft *file, const void *data, size_t bytes)
{
    return fwrite(data, 1, bytes, file->stream) == bytes ? TN_OK : system_failure("write the file");
}

static tn_status write_whole(draft *file, const tn_tensor *tensor)
{
    size_t bytes = tn_tensor_bytes(tensor);
    void *data = malloc(bytes ? bytes : 1);
    tn_status status = data ? tn_to_bytes(tensor, data, bytes) : out_of_memory();
    if (status == TN_OK) {
        status = draft_write(file, data, bytes);
    }
    free(data);
    return status;
}

tn_status draft_write_tensor(draft *file, const tn_tensor *tensor)
{
    size_t bytes = tn_tensor_bytes(tensor);
    /* A slice of a packed tensor might start inside a byte. */
    if (bytes <= CHUNK_BYTES || tn_dtype_bits(tn_tensor_dtype(tensor)) < 8) {
        return write_whole(file, tensor);
    }
    int32_t axis = 0;
    while (tn_tensor_dim(tensor, axis) == 1) {
        axis++;
    }
    int64_t rows = tn_tensor_dim(tensor, axis);
    int64_t step = CHUNK_BYTES / ((int64_t)bytes / rows);
    step = step ? step : 1;
    tn_status status = TN_OK;
    for (int64_t row = 0; row < rows && status == TN_OK; row += step) {
        tn_tensor *part = tn_slice(tensor, axis, row, row + step, 1);
        status = part ? draft_write_tensor(file, part) : failed();
        tn_release(part);
    }
    return status;
}

tn_status draft_finish(draft *file)
{
    int descriptor = fileno(file->stream);
    if (fflush(file->stream) != 0 || fsync(descriptor) != 0 ||
        (!file->temporary && claim_name(file, descriptor) < 0)) {
        return system_failure("write the file");
    }
    int closed = fclose(file->stream);
    file->stream = NULL;
    return closed == 0 ? TN_OK : system_failure("write the file");
}

tn_status draft_commit(draft *file)
{
    if (rename(file->temporary, file->target) != 0) {
        return system_failure("replace the file");
    }
    free(file->temporary);
    file->temporary = NULL;
    /* The new name outlasts a power cut only once the folder is on the disk. Either name is a whole
     * file, so a folder that cannot be synced is no failure. */
    int folder = open(file->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
    return TN_OK;
}

void draft_discard(draft *file)
{
    if (file->stream) {
        fclose(file->stream);
    }
    if (file->temporary) {
        unlink(file->temporary);
    }
    free(file->temporary);
    free(file->folder);
    free(file->target);
}
