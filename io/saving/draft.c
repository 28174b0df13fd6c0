#include "saving/draft.h"
#include "message.h"
#include "saving/attributes.h"
#include "saving/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CHUNK_BYTES = 8 << 20, PRIVATE_MODE = 0600 };

/* Failures that say nothing about what the file system can do. Overwriting the destination after
 * one of them would risk the old file for nothing. */
static bool is_trouble(int error)
{
    return error == ENOMEM || error == ENOSPC || error == EDQUOT || error == EIO ||
           error == EMFILE || error == ENFILE;
}

/* Until it has the old file's permissions, a draft is for its owner alone. */
static mode_t first_mode(const draft *file)
{
    return file->place.exists ? PRIVATE_MODE : DEFFILEMODE;
}

/* Gives the draft a name that nothing else has: that of a new file, or of the nameless file
 * `nameless` if that is not negative. Returns the descriptor, or -1. */
static int claim_name(draft *file, int nameless)
{
    static atomic_uint serial;
    char link[40];
    snprintf(link, sizeof link, "/proc/self/fd/%d", nameless);
    for (;;) {
        char *name = NULL;
        if (asprintf(&name, "%s.tenon-%d-%u.tmp", file->place.folder, getpid(), serial++) < 0) {
            errno = ENOMEM;
            return -1;
        }
        int descriptor = nameless;
        if (nameless < 0) {
            descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, first_mode(file));
        } else if (linkat(AT_FDCWD, link, AT_FDCWD, name, AT_SYMLINK_FOLLOW) != 0) {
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
static int create_nameless(const char *folder, mode_t mode)
{
    return open(folder, O_RDWR | O_TMPFILE | O_CLOEXEC, mode);
}

/* A draft that will be copied can lie anywhere. For a sealed runtime that is in memory. */
static int create_elsewhere(const draft *file)
{
    if (file->runtime && tn_runtime_is_sealed(file->runtime)) {
        return memfd_create("tenon-draft", MFD_CLOEXEC);
    }
    const char *folder = secure_getenv("TMPDIR");
    int descriptor = create_nameless(folder && *folder ? folder : P_tmpdir, PRIVATE_MODE);
    return descriptor >= 0 ? descriptor : memfd_create("tenon-draft", MFD_CLOEXEC);
}

/* Makes a new file in the destination's folder fit to replace it, or notes that it cannot. */
static tn_status inherit(draft *file, int descriptor)
{
    destination *place = &file->place;
    errno = 0;
    if (!place->exists || place->obstacle ||
        attributes_copy(place->target, &place->old, descriptor)) {
        return TN_OK;
    }
    place->obstacle = "a new file cannot be given its owner, permissions or attributes";
    return is_trouble(errno) ? system_failure("create a file in its folder") : TN_OK;
}

tn_status draft_begin(draft *file, const char *path)
{
    destination *place = &file->place;
    if (destination_find(place, path) != TN_OK) {
        return failed();
    }
    int descriptor =
        destination_is_special(place) ? -1 : create_nameless(place->folder, first_mode(file));
    if (descriptor < 0 && !place->obstacle && (descriptor = claim_name(file, -1)) < 0) {
        if (is_trouble(errno)) {
            return system_failure("create a file in its folder");
        }
        place->obstacle = "no temporary file can be created in its folder";
    }
    if (descriptor < 0 && (descriptor = create_elsewhere(file)) < 0) {
        return system_failure("create a temporary file");
    }
    file->stream = fdopen(descriptor, "wb");
    if (!file->stream) {
        close(descriptor);
        return out_of_memory();
    }
    return inherit(file, descriptor);
}

tn_status draft_write(draft *file, const void *data, size_t bytes)
{
    file->bytes += (off_t)bytes;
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

/* A packed tensor is contiguous, but a row of it might start inside a byte. */
static tn_status write_packed(draft *file, const tn_tensor *tensor)
{
    tn_tensor *flat = tn_reshape(tensor, TN_SHAPE(-1));
    tn_status status = flat ? TN_OK : failed();
    for (int64_t at = 0; at < tn_tensor_count(tensor) && status == TN_OK; at += CHUNK_BYTES) {
        tn_tensor *part = tn_slice(flat, 0, at, at + CHUNK_BYTES, 1);
        status = part ? write_whole(file, part) : failed();
        tn_release(part);
    }
    tn_release(flat);
    return status;
}

tn_status draft_write_tensor(draft *file, const tn_tensor *tensor)
{
    size_t bytes = tn_tensor_bytes(tensor);
    if (bytes <= CHUNK_BYTES) {
        return write_whole(file, tensor);
    }
    if (tn_dtype_bits(tn_tensor_dtype(tensor)) < 8) {
        return write_packed(file, tensor);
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

/* Where a nameless file cannot be linked into its folder, a copy of it can still be renamed. */
static tn_status give_name(draft *file, int nameless)
{
    if (claim_name(file, nameless) >= 0) {
        return TN_OK;
    }
    int named = is_trouble(errno) ? -1 : claim_name(file, -1);
    if (named < 0) {
        file->place.obstacle = "no temporary file can be created in its folder";
        return is_trouble(errno) ? system_failure("create a file in its folder") : TN_OK;
    }
    bool copied = inherit(file, named) == TN_OK && descriptor_copy(named, nameless) == TN_OK;
    return descriptor_close(named, copied ? descriptor_sync(named) : failed());
}

tn_status draft_finish(draft *file)
{
    int descriptor = fileno(file->stream);
    if (fflush(file->stream) != 0) {
        return system_failure("write the file");
    }
    if (!file->place.obstacle && (descriptor_sync(descriptor) != TN_OK ||
                                  (!file->temporary && give_name(file, descriptor) != TN_OK))) {
        return failed();
    }
    if (file->temporary) {
        int closed = fclose(file->stream);
        file->stream = NULL;
        if (closed != 0) {
            return system_failure("write the file");
        }
    }
    return file->place.obstacle ? destination_prepare(&file->place, file->bytes) : TN_OK;
}

static tn_status commit_by_copy(draft *file)
{
    if (file->temporary) {
        chmod(file->temporary, PRIVATE_MODE); /* the old file's mode may forbid reading */
    }
    int from = file->temporary ? open(file->temporary, O_RDONLY | O_CLOEXEC) : fileno(file->stream);
    if (from < 0) {
        return system_failure("read the temporary file");
    }
    tn_status status = destination_overwrite(&file->place, from);
    if (file->temporary) {
        close(from);
    }
    if (status == TN_OK && !destination_is_special(&file->place)) {
        tn_runtime_log(file->runtime, TN_LOG_WARN,
                       "%s: the save was not atomic: the file was written in place, because %s",
                       file->place.path, file->place.obstacle);
    }
    return status;
}

tn_status draft_commit(draft *file)
{
    destination *place = &file->place;
    if (place->obstacle) {
        return commit_by_copy(file);
    }
    if (rename(file->temporary, place->target) != 0) {
        if (is_trouble(errno)) {
            return system_failure("replace the file");
        }
        place->obstacle = errno == EBUSY ? "it is a mount point" : "the system refused a rename";
        return destination_prepare(place, file->bytes) == TN_OK ? commit_by_copy(file) : failed();
    }
    free(file->temporary);
    file->temporary = NULL;
    /* The new name outlasts a power cut only once the folder is on the disk. Either name is a whole
     * file, so a folder that cannot be synced is no failure. */
    int folder = open(place->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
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
    if (file->temporary && unlink(file->temporary) != 0) {
        tn_runtime_log(file->runtime, TN_LOG_WARN, "%s: cannot remove this temporary file: %s",
                       file->temporary, strerror(errno));
    }
    free(file->temporary);
    destination_free(&file->place);
}
