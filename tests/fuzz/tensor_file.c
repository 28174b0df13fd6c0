/* Any bytes are either a tensor file or an error with its path.
 *
 * An input that starts with 'n' or 's' goes on with a header, '~' and the data, and gets the
 * preamble of .npy or safetensors, so that the fuzzer need not keep the length right. */
#include "harness.h"

#include <string.h>
#include <tenon/io.h>

static const char *as_file(const uint8_t *data, size_t size)
{
    const uint8_t *mark = size ? memchr(data, '~', size) : NULL;
    if (!mark || (*data != 'n' && *data != 's')) {
        return file_with(data, size, "", 0);
    }
    static uint8_t head[1 << 17];
    uint64_t length = (uint64_t)(mark - data - 1) % (sizeof head - 12);
    size_t used = *data == 'n' ? 8 : 0;
    memcpy(head, (const uint8_t[]){0x93, 'N', 'U', 'M', 'P', 'Y', 2, 0}, used);
    memcpy(head + used, &length, sizeof length);
    used += *data == 'n' ? 4 : 8;
    memcpy(head + used, data + 1, length);
    return file_with(head, used + length, mark + 1, (size_t)(data + size - mark - 1));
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
    const tn_options *options = TN_OPTIONS(.device = tn_runtime_device(mock_runtime(), NULL));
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
