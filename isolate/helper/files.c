#include "isolate/helper/files.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct mapping {
    char *start;
    size_t bytes;
    tn_device *device;
    dev_t file_system;
    ino_t file;
    uint64_t end; /* in the file */
    bool is_copy; /* it has left the file, so its pages are the only ones */
    struct mapping *next, **link;
} mapping;

static mapping *mappings;

static char *map_or_null(size_t bytes, int protection, int flags, int descriptor, uint64_t offset)
{
    char *start = mmap(NULL, bytes, protection, MAP_PRIVATE | flags, descriptor, (off_t)offset);
    return start == MAP_FAILED ? NULL : start; /* NOLINT(performance-no-int-to-ptr) */
}

static void unmap(void *context)
{
    mapping *self = context;
    *self->link = self->next;
    if (self->next) {
        self->next->link = self->link;
    }
    munmap(self->start, self->bytes);
    free(self);
}

static void page_out(void *context, void *start, size_t bytes)
{
    const mapping *self = context;
    size_t before = (uintptr_t)start % (size_t)getpagesize();
    if (!self->is_copy) {
        madvise((char *)start - before, before + bytes, MADV_DONTNEED);
    }
}

/* The proxy has sent it before the request. It is -1 if this process may open no more. */
static int receive_descriptor(void)
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(int))];
    } rights = {0};
    struct msghdr letter = {.msg_iov = &(struct iovec){&(char){0}, 1},
                            .msg_iovlen = 1,
                            .msg_control = &rights,
                            .msg_controllen = sizeof rights};
    int descriptor = -1;
    if (recvmsg(SOCKET_DESCRIPTOR, &letter, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) == 1 &&
        rights.header.cmsg_len == CMSG_LEN(sizeof descriptor)) {
        memcpy(&descriptor, CMSG_DATA(&rights.header), sizeof descriptor);
    }
    return descriptor;
}

/* NULL, with errno set, on failure. */
static mapping *map(int descriptor, uint64_t offset, size_t bytes)
{
    struct stat facts;
    mapping *self = fstat(descriptor, &facts) == 0 ? malloc(sizeof *self) : NULL;
    char *start = self ? map_or_null(bytes, PROT_READ, 0, descriptor, offset) : NULL;
    if (!start) {
        free(self);
        return NULL;
    }
    *self = (mapping){.start = start,
                      .bytes = bytes,
                      .file_system = facts.st_dev,
                      .file = facts.st_ino,
                      .end = offset + bytes,
                      .next = mappings,
                      .link = &mappings};
    if (mappings) {
        mappings->link = &self->next;
    }
    return mappings = self;
}

tn_status serve_map_file(task *asked, tn_device *device)
{
    uint64_t offset = get_word(&asked->words);
    size_t bytes = get_word(&asked->words);
    size_t before = offset % (size_t)getpagesize();
    int descriptor = receive_descriptor();
    mapping *mapped = map(descriptor, offset - before, before + bytes);
    int error = errno;
    if (descriptor >= 0) {
        close(descriptor);
    }
    if (!mapped) {
        return tn_set_error(error == ENOMEM ? TN_ERR_OUT_OF_MEMORY : TN_ERR_IO,
                            "the helper cannot map the file: %s", strerror(error));
    }
    mapped->device = device;
    storage *wrapped = core->storage_wrap(device, mapped->start + before, bytes);
    if (!wrapped) {
        unmap(mapped);
        return failed();
    }
    wrapped->deleter = unmap;
    wrapped->page_out = page_out;
    wrapped->context = mapped;
    core->storage_freeze(wrapped); /* whether its contents count as known is the proxy's word */
    put_word(asked->reply, 1);
    put_pointer(asked->reply, wrapped);
    return TN_OK;
}

/* The copy takes the mapping's place, so every address stays good. */
static tn_status leave_file(mapping *self)
{
    core->device_sync_quietly(self->device);
    char *copy = map_or_null(self->bytes, PROT_READ | PROT_WRITE, MAP_ANONYMOUS, -1, 0);
    self->is_copy = copy && mremap(memcpy(copy, self->start, self->bytes), self->bytes, self->bytes,
                                   MREMAP_MAYMOVE | MREMAP_FIXED, self->start) == self->start;
    if (copy && !self->is_copy) {
        munmap(copy, self->bytes);
    }
    return self->is_copy ? TN_OK : out_of_memory();
}

tn_status serve_leave_file(task *asked)
{
    uint64_t file_system = get_word(&asked->words);
    uint64_t file = get_word(&asked->words);
    uint64_t size = get_word(&asked->words);
    for (mapping *each = mappings; each; each = each->next) {
        /* A file that has shrunk has lost its values already, and reading them would be fatal. */
        if (!each->is_copy && each->file_system == file_system && each->file == file &&
            each->end <= size) {
            TRY(leave_file(each));
        }
    }
    return TN_OK;
}
