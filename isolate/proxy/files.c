#include "isolate/proxy/files.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>

static bool send_descriptor(int socket, int descriptor)
{
    _Alignas(struct cmsghdr) char rights[CMSG_SPACE(sizeof descriptor)] = {0};
    struct msghdr letter = {.msg_iov = &(struct iovec){"", 1},
                            .msg_iovlen = 1,
                            .msg_control = rights,
                            .msg_controllen = sizeof rights};
    struct cmsghdr *header = CMSG_FIRSTHDR(&letter);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    header->cmsg_len = CMSG_LEN(sizeof descriptor);
    memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
    return sendmsg(socket, &letter, MSG_DONTWAIT | MSG_NOSIGNAL) == 1;
}

static tn_status map_there(remote_device *on, int descriptor, void **buffer)
{
    channel *to = on->channel;
    if (to->request.failed) { /* the descriptor must not go without its request */
        return out_of_memory();
    }
    if (!*to->loss && !send_descriptor(to->helper.socket, descriptor) && errno != EPIPE) {
        return tn_set_error(TN_ERR_IO, "cannot pass the file to the helper: %s", strerror(errno));
    }
    reader reply;
    TRY(channel_call(to, &reply));
    return parse_buffers(&reply, 1, buffer, &(int32_t){0}) ? TN_OK : channel_reject(to);
}

tn_status remote_map_file(tn_device *device, int descriptor, uint64_t offset, size_t bytes,
                          void **buffer)
{
    remote_device *on = remote_of(&device->hardware->context);
    writer *words = remote_begin(on, REQUEST_MAP_FILE);
    put_word(words, offset);
    put_word(words, bytes);
    on->channel->has_files = true;
    return channel_end(on->channel, map_there(on, descriptor, buffer));
}

/* A helper that is lost has no use for the file. */
static tn_status leave(channel *to, void *context)
{
    const struct stat *file = context;
    if (!to->has_files) {
        return TN_OK;
    }
    writer *words = channel_begin(to, REQUEST_LEAVE_FILE, 0);
    put_word(words, file->st_dev);
    put_word(words, file->st_ino);
    put_int(words, file->st_size);
    tn_status status = channel_end(to, channel_call_for_status(to));
    return status == TN_ERR_DEVICE_LOST ? TN_OK : status;
}

tn_status remote_leave_file(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 ? channels_visit(leave, &file) : TN_OK;
}
