#include "fashion_mnist.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

enum {
    IDX_UNSIGNED_BYTES = 0x0800, /* the magic number, less the rank */
    DEFLATE_BEST_RATIO = 1032,
    READ_BUFFER_BYTES = 1 << 16,
    PIECE_BYTES = 1 << 17
};

typedef struct idx_file {
    char path[PATH_MAX];
    gzFile stream;
    double most_bytes; /* that a file of this size can unpack to */
} idx_file;

static bool refuse(const idx_file *file, const char *cause)
{
    tn_set_error(TN_ERR_FORMAT, "%s: %s; get the file again", file->path, cause);
    return false;
}

/* Opens NAME.gz, else NAME. zlib reads both. */
static bool open_file(idx_file *file, const char *folder, const char *part, const char *name)
{
    int length = snprintf(file->path, sizeof file->path, "%s/%s-%s.gz", folder, part, name);
    if (length < 0 || (size_t)length >= sizeof file->path) {
        tn_set_error(TN_ERR_IO, "the name of the data folder is too long: %.60s...", folder);
        return false;
    }
    struct stat facts;
    if (stat(file->path, &facts) != 0) {
        char *extension = file->path + length - strlen(".gz");
        *extension = '\0';
        if (stat(file->path, &facts) != 0) {
            *extension = '.';
            tn_set_error(TN_ERR_IO,
                         "%s: %s; install dataset-fashion-mnist, or give the folder that holds "
                         "its four files with --data",
                         file->path, strerror(errno));
            return false;
        }
    }
    file->most_bytes = (double)facts.st_size * DEFLATE_BEST_RATIO;
    file->stream = gzopen(file->path, "rb");
    if (!file->stream) {
        tn_set_error(TN_ERR_IO, "%s: %s", file->path, strerror(errno));
        return false;
    }
    gzbuffer(file->stream, READ_BUFFER_BYTES);
    return true;
}

/* Whether zlib has met no fault. The checksum is only tested at the end of the file. */
static bool is_sound(const idx_file *file)
{
    int code = Z_OK;
    gzerror(file->stream, &code);
    if (code == Z_ERRNO) {
        tn_set_error(TN_ERR_IO, "%s: %s", file->path, strerror(errno));
        return false;
    }
    return code == Z_OK || refuse(file, code == Z_BUF_ERROR ? "truncated" : "damaged gzip data");
}

static bool read_exactly(const idx_file *file, void *out, size_t bytes)
{
    size_t got = gzfread(out, 1, bytes, file->stream);
    return is_sound(file) && (got == bytes || refuse(file, "truncated"));
}

static bool is_at_end(const idx_file *file)
{
    int next = gzgetc(file->stream);
    return is_sound(file) && (next == -1 || refuse(file, "longer than its header says"));
}

static bool read_big_endian(const idx_file *file, int64_t *value)
{
    uint8_t bytes[4];
    if (!read_exactly(file, bytes, sizeof bytes)) {
        return false;
    }
    *value = (int64_t)bytes[0] << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
    return true;
}

/* Gives [count] for a file of rank 1, and [count, pixels] for one of rank 3. */
static bool read_header(const idx_file *file, int rank, tn_shape *shape)
{
    int64_t magic = 0, dims[3] = {1, 1, 1};
    if (!read_big_endian(file, &magic)) {
        return false;
    }
    if (magic != IDX_UNSIGNED_BYTES + rank) {
        return refuse(file, rank == 1 ? "not an IDX file of labels" : "not an IDX file of images");
    }
    for (int axis = 0; axis < rank; axis++) {
        if (!read_big_endian(file, &dims[axis])) {
            return false;
        }
    }
    double bytes = (double)dims[0] * (double)dims[1] * (double)dims[2];
    if (bytes == 0 || bytes > file->most_bytes) {
        return refuse(file, bytes == 0 ? "empty" : "truncated");
    }
    *shape = rank == 1 ? TN_SHAPE(dims[0]) : TN_SHAPE(dims[0], dims[1] * dims[2]);
    return true;
}

static bool are_classes(const idx_file *file, const uint8_t *labels, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (labels[i] >= FASHION_MNIST_CLASSES) {
            return refuse(file, "a label is not one of the classes 0 to 9");
        }
    }
    return true;
}

/* A piece at a time, so that the host never holds a second copy of them all. */
static tn_tensor *read_values(const idx_file *file, tn_shape shape, tn_device *device)
{
    tn_scope *scope = tn_scope_begin();
    tn_tensor *tensor = tn_empty(shape, TN_OPTIONS(.device = device, .dtype = TN_U8));
    tn_tensor *flat = tn_reshape(tensor, TN_SHAPE(-1));
    uint8_t values[PIECE_BYTES];
    bool sound = flat != NULL;
    for (int64_t at = 0; sound && at < tn_tensor_count(flat); at += PIECE_BYTES) {
        tn_tensor *piece = tn_slice(flat, 0, at, at + PIECE_BYTES, 1);
        size_t bytes = tn_tensor_bytes(piece);
        sound = piece && read_exactly(file, values, bytes) &&
                (shape.rank != 1 || are_classes(file, values, bytes)) &&
                tn_assign_bytes(piece, values, bytes) == TN_OK;
    }
    tensor = sound && is_at_end(file) ? tn_escape(tensor) : NULL;
    tn_scope_end(scope);
    return tensor;
}

static tn_tensor *read_file(const char *folder, const char *part, const char *name, int rank,
                            tn_device *device)
{
    idx_file file;
    tn_shape shape;
    if (!open_file(&file, folder, part, name)) {
        return NULL;
    }
    tn_tensor *tensor = read_header(&file, rank, &shape) ? read_values(&file, shape, device) : NULL;
    gzclose(file.stream);
    return tensor;
}

fashion_mnist fashion_mnist_read(const char *folder, const char *part, tn_device *device)
{
    tn_tensor *images = device ? read_file(folder, part, "images-idx3-ubyte", 3, device) : NULL;
    tn_tensor *labels = images ? read_file(folder, part, "labels-idx1-ubyte", 1, device) : NULL;
    if (labels && tn_tensor_dim(labels, 0) == tn_tensor_dim(images, 0)) {
        return (fashion_mnist){images, labels};
    }
    if (labels) {
        tn_set_error(TN_ERR_FORMAT,
                     "%s: expected a label for each of the %" PRId64 " %s images, got %" PRId64,
                     folder, tn_tensor_dim(images, 0), part, tn_tensor_dim(labels, 0));
    }
    tn_release(images);
    tn_release(labels);
    return (fashion_mnist){NULL, NULL};
}
