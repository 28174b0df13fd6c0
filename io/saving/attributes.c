#include "saving/attributes.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/xattr.h>
#include <unistd.h>

typedef struct xattr_buffers {
    char names[XATTR_LIST_MAX], wanted[XATTR_SIZE_MAX], present[XATTR_SIZE_MAX];
} xattr_buffers;

/* These vouch for the old bytes, so any write drops or renews them. */
static bool belongs_to_contents(const char *name)
{
    return strcmp(name, "security.capability") == 0 || strcmp(name, "security.ima") == 0 ||
           strcmp(name, "security.evm") == 0;
}

/* Makes one attribute of the new file as the old file's is, which may be absent. */
static bool match_xattr(const char *path, int descriptor, const char *name, xattr_buffers *room)
{
    ssize_t wanted = getxattr(path, name, room->wanted, sizeof room->wanted);
    if (wanted < 0) {
        return errno == ENODATA && fremovexattr(descriptor, name) == 0;
    }
    /* A security label is usually right already, and setting it may be forbidden. */
    return (fgetxattr(descriptor, name, room->present, sizeof room->present) == wanted &&
            memcmp(room->wanted, room->present, (size_t)wanted) == 0) ||
           fsetxattr(descriptor, name, room->wanted, (size_t)wanted, 0) == 0;
}

/* `listed` is what the call that filled `room->names` returned. */
static bool match_listed(const char *path, int descriptor, xattr_buffers *room, ssize_t listed)
{
    if (listed < 0) {
        return errno == ENOTSUP || errno == ENOSYS;
    }
    for (const char *name = room->names; name < room->names + listed; name += strlen(name) + 1) {
        if (!belongs_to_contents(name) && !match_xattr(path, descriptor, name, room)) {
            return false;
        }
    }
    return true;
}

/* The new file may have inherited attributes from its folder that the old one lacks. */
static bool copy_xattrs(const char *path, int descriptor)
{
    xattr_buffers *room = malloc(sizeof *room);
    bool copied =
        room &&
        match_listed(path, descriptor, room, flistxattr(descriptor, room->names, XATTR_LIST_MAX)) &&
        match_listed(path, descriptor, room, listxattr(path, room->names, XATTR_LIST_MAX));
    free(room);
    return copied;
}

/* The flags that chattr sets. */
static bool copy_flags(const char *path, int descriptor)
{
    const int kept = FS_SECRM_FL | FS_UNRM_FL | FS_COMPR_FL | FS_SYNC_FL | FS_NODUMP_FL |
                     FS_NOATIME_FL | FS_NOCOW_FL;
    int wanted = 0;
    int present = 0;
    int old = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool known = old >= 0 && ioctl(old, FS_IOC_GETFLAGS, &wanted) == 0 &&
                 ioctl(descriptor, FS_IOC_GETFLAGS, &present) == 0;
    if (old >= 0) {
        close(old);
    }
    int flags = (present & ~kept) | (wanted & kept);
    return !known || flags == present || ioctl(descriptor, FS_IOC_SETFLAGS, &flags) == 0;
}

static bool has_owner(const struct stat *facts, const struct stat *old)
{
    return facts->st_uid == old->st_uid && facts->st_gid == old->st_gid;
}

bool attributes_copy(const char *path, const struct stat *old, int descriptor)
{
    struct stat now;
    if (fstat(descriptor, &now) != 0 || !copy_flags(path, descriptor) ||
        (!has_owner(&now, old) && fchown(descriptor, old->st_uid, old->st_gid) != 0) ||
        !copy_xattrs(path, descriptor)) {
        return false;
    }
    /* A file system without modes may refuse this, or ignore it. Only the outcome matters. */
    fchmod(descriptor, old->st_mode & ALLPERMS);
    return fstat(descriptor, &now) == 0 && has_owner(&now, old) && now.st_mode == old->st_mode;
}
