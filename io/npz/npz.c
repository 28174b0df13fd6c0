#include "npz/npz.h"
#include "message.h"
#include "npz/zip.h"

#include <stdlib.h>
#include <string.h>

#define EXTENSION ".npy"

/* macOS adds a member in this folder for each file's attributes, with that file's extension. */
#define ATTRIBUTES_FOLDER "__MACOSX/"

static bool is_array(const char *name)
{
    size_t length = strlen(name);
    return length >= strlen(EXTENSION) &&
           strcmp(name + length - strlen(EXTENSION), EXTENSION) == 0 &&
           strncmp(name, ATTRIBUTES_FOLDER, strlen(ATTRIBUTES_FOLDER)) != 0;
}

/* Adds the bytes of its header to `*header_bytes`. */
static tn_status add_array(tn_file *file, const char *member_name, member place,
                           size_t *header_bytes)
{
    char *name = strndup(member_name, strlen(member_name) - strlen(EXTENSION));
    if (!name) {
        return out_of_memory();
    }
    stream data;
    bool added = stream_open(&data, file->source, place, 0) == TN_OK &&
                 npy_add_entry(file, name, &data) == TN_OK;
    *header_bytes += data.at;
    stream_close(&data);
    free(name);
    return added ? TN_OK : failed();
}

static tn_status add_arrays(tn_file *file, const zip_directory *directory)
{
    size_t header_bytes = 0;
    for (size_t i = 0; i < directory->count; i++) {
        const char *name = directory->items[i].name;
        member place = {0};
        if (is_array(name) && (zip_locate(file->source, directory, i, &place) != TN_OK ||
                               add_array(file, name, place, &header_bytes) != TN_OK)) {
            blame("member", name);
            return failed();
        }
        if (header_bytes > FILE_MAX_HEADER) {
            return malformed("the headers in a .npz file have at most %d bytes in all",
                             FILE_MAX_HEADER);
        }
    }
    return directory->count && !file->count ? TN_DECLINED : file_build_indices(file);
}

tn_status npz_read_header(tn_file *file)
{
    zip_directory directory = {0};
    tn_status status = zip_read_directory(file->source, &directory);
    status = status == TN_OK ? add_arrays(file, &directory) : status;
    zip_free_directory(&directory);
    return status;
}
