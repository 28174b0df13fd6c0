/* Opens a tensor file, holds all of its tensors at once, and prints their bytes and the seconds. */
#include "console.h"

#include <stdio.h>
#include <tenon/io.h>

static tn_status take_all(const char *path, tn_device *device, size_t *bytes)
{
    tn_file *file = device ? tn_file_open(path) : NULL;
    for (int64_t i = 0; i < tn_file_entry_count(file); i++) {
        tn_file_entry entry = {.size = sizeof entry};
        if (tn_file_entry_at(file, i, &entry) == TN_OK) {
            *bytes +=
                tn_tensor_bytes(tn_file_tensor(file, entry.name, TN_OPTIONS(.device = device)));
        }
    }
    tn_file_close(file);
    return tn_last_status();
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("Usage: take_tensors FILE\n", stderr);
        return 2;
    }
    tn_device *device = tn_runtime_device(tn_runtime_default(), NULL);
    tn_scope *scope = tn_scope_begin();
    size_t bytes = 0;
    double began = console_seconds();
    tn_status status = take_all(argv[1], device, &bytes);
    if (status == TN_OK) {
        printf("%zu %.9f\n", bytes, console_seconds() - began);
    } else {
        fprintf(stderr, "take_tensors: %s\n", tn_last_error());
    }
    tn_scope_end(scope);
    return status == TN_OK ? 0 : 1;
}
