/* Any bytes beside the shards "a" and "b" are either a model or an error with their path. */
#include "harness.h"

#include <string.h>
#include <tenon/io.h>
#include <unistd.h>

/* The shards have the tensor "y" in common. The index is a link to the harness's file. */
static void make_folder(const char *input, const tn_options *options)
{
    tn_tensor *tensor = tn_from_bytes((const float[]){1}, sizeof(float), TN_SHAPE(1), options);
    const tn_named_tensor tensors[] = {{"x", tensor}, {"y", tensor}, {"z", tensor}};
    const tn_metadata pair = {"format", "pt"};
    insist(tn_save_safetensors(path_in_folder("a"), tensors, 2, &pair, 1) == TN_OK);
    insist(tn_save_safetensors(path_in_folder("b"), tensors + 1, 2, &pair, 1) == TN_OK);
    insist(symlink(input, path_in_folder("index")) == 0);
    tn_release(tensor);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static bool has_folder;
    const tn_options *options = TN_OPTIONS(.device = tn_runtime_device(mock_runtime(), NULL));
    const char *input = file_with(data, size, "", 0);
    if (!has_folder) {
        make_folder(input, options);
        has_folder = true;
    }
    const char *path = path_in_folder("index");
    tn_file *file = tn_file_open(path);
    insist(file || strstr(tn_last_error(), path));
    for (int64_t i = 0; file && i < tn_file_entry_count(file); i++) {
        tn_file_entry entry = {.size = sizeof entry};
        insist(tn_file_entry_at(file, i, &entry) == TN_OK && tn_file_find(file, entry.name) == i);
        insist(strncmp(entry.path, path, strlen(path) - strlen("index")) == 0 &&
               !strstr(entry.path, "/../"));
        tn_tensor *tensor = tn_file_tensor(file, entry.name, options);
        insist(tensor || strcmp(entry.path, path) == 0);
        tn_release(tensor);
    }
    tn_file_close(file);
    return 0;
}
