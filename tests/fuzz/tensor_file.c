/* Any bytes are either a tensor file or an error with its path.
 *
 * Some inputs are completed, so that the fuzzer need not keep lengths and checksums right:
 *
 *   nHEADER~DATA   gets the preamble of .npy;
 *   sHEADER~DATA   gets that of safetensors;
 *   zHEADER~DATA   is that .npy file as the stored member of an archive, and with Z it is deflated;
 *   FIRST|SECOND   are the two parts of a split GGUF file, if SECOND starts as one does. */
#include "harness.h"

#include <string.h>
#include <tenon/io.h>
#include <zlib.h>

enum { MOST_WRAPPED = 60000 }; /* it fits one block of a deflated stream */

typedef struct builder {
    uint8_t bytes[MOST_WRAPPED + 256];
    size_t size;
} builder;

static void append(builder *to, const void *bytes, size_t size)
{
    memcpy(to->bytes + to->size, bytes, size);
    to->size += size;
}

static void append_number(builder *to, uint64_t number, size_t size)
{
    append(to, &number, size);
}

/* The fields that a member's header and its record in the directory have in common. */
static void append_member_fields(builder *to, const builder *member, bool is_deflated)
{
    append_number(to, 20, 4);
    append_number(to, is_deflated ? Z_DEFLATED : 0, 6);
    append_number(to, crc32_z(0, member->bytes, member->size), 4);
    append_number(to, member->size + (is_deflated ? 5 : 0), 4);
    append_number(to, member->size, 4);
    append_number(to, strlen("x.npy"), 4);
}

static const char *as_archive(const builder *member, bool is_deflated)
{
    static builder zip;
    zip.size = 0;
    append(&zip, "PK\3\4", 4);
    append_member_fields(&zip, member, is_deflated);
    append(&zip, "x.npy", 5);
    append_number(&zip, 1 | member->size << 8 | ~member->size << 24, is_deflated ? 5 : 0);
    append(&zip, member->bytes, member->size);
    size_t directory = zip.size;
    append(&zip, "PK\1\2\24\0", 6);
    append_member_fields(&zip, member, is_deflated);
    append(&zip, (const uint8_t[14]){0}, 14);
    append(&zip, "x.npy", 5);
    size_t directory_bytes = zip.size - directory;
    append(&zip, "PK\5\6\0\0\0\0\1\0\1\0", 12);
    append_number(&zip, directory_bytes, 4);
    append_number(&zip, directory, 6);
    return file_with(zip.bytes, zip.size, "", 0);
}

static const char *as_file(const uint8_t *data, size_t size)
{
    const uint8_t *end = data + size;
    const uint8_t *mark = size ? memmem(data, size, "|GGUF", 5) : NULL;
    if (mark) {
        file_in_folder("m-00002-of-00002.gguf", mark + 1, (size_t)(end - mark - 1));
        return file_in_folder("m-00001-of-00002.gguf", data, (size_t)(mark - data));
    }
    mark = size && size <= MOST_WRAPPED ? memchr(data, '~', size) : NULL;
    if (!mark || !*data || !strchr("nszZ", *data)) {
        return file_with(data, size, "", 0);
    }
    static builder file;
    size_t header_bytes = (size_t)(mark - data - 1);
    file.size = 0;
    append(&file, "\x93NUMPY\2\0", *data == 's' ? 0 : 8);
    append_number(&file, header_bytes, *data == 's' ? 8 : 4);
    append(&file, data + 1, header_bytes);
    append(&file, mark + 1, (size_t)(end - mark - 1));
    return *data == 'z' || *data == 'Z' ? as_archive(&file, *data == 'Z')
                                        : file_with(file.bytes, file.size, "", 0);
}

/* Reads all of each array, so that a sanitizer sees one that is too short. */
static void read_metadata(const tn_file *file, size_t size)
{
    static unsigned char copy[1 << 20];
    for (int64_t i = 0; i < tn_file_metadata_count(file); i++) {
        tn_metadata pair = tn_file_metadata_at(file, i);
        insist(tn_file_metadata(file, pair.key) == pair.value);
        tn_metadata_array array = {.size = sizeof array};
        if (tn_file_metadata_array(file, pair.key, &array) != TN_OK) {
            insist(strstr(pair.value, " x array]"));
        }
        insist(array.count <= (int64_t)size);
        for (int64_t j = 0; array.strings && j < array.count; j++) {
            insist(array.strings[j][array.lengths[j]] == '\0');
        }
        if (array.numbers) {
            size_t bytes = tn_dtype_bytes(array.dtype, array.count);
            memcpy(copy, array.numbers, bytes < sizeof copy ? bytes : sizeof copy);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* On the CPU, a tensor may be used where it lies in the file. */
    tn_device *device = tn_runtime_device(computing_runtime(), size % 2 ? "cpu" : "m");
    const tn_options *options = TN_OPTIONS(.device = device);
    const char *path = as_file(data, size);
    tn_file *file = tn_file_open(path);
    insist(file || strstr(tn_last_error(), path));
    size_t most = file && tn_file_format(file) == TN_FORMAT_NPZ ? size * 1032 : size;
    for (int64_t i = 0; file && i < tn_file_entry_count(file); i++) {
        tn_file_entry entry = {.size = sizeof entry};
        insist(tn_file_entry_at(file, i, &entry) == TN_OK && entry.bytes <= most);
        insist(tn_file_find(file, entry.name) == i);
        tn_tensor *tensor = tn_file_tensor(file, entry.name, options);
        insist(tensor || strstr(tn_last_error(), path));
        insist(!tensor || tn_tensor_dtype(tensor) == entry.dtype);
        insist(!tensor || entry.scheme || tn_tensor_bytes(tensor) == entry.bytes);
        tn_release(tensor);
    }
    if (file) {
        read_metadata(file, size);
    }
    tn_file_close(file);
    return 0;
}
