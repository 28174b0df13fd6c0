/* The directory of a ZIP archive, with or without the zip64 extensions. */
#ifndef IO_NPZ_ZIP_H
#define IO_NPZ_ZIP_H

#include "stream.h"

typedef struct zip_item {
    const char *name;
    size_t header_offset, packed_bytes, bytes;
    uint32_t checksum;
    uint16_t flags, method;
} zip_item;

typedef struct zip_directory {
    zip_item *items; /* in the order in which they lie in the file */
    size_t count;
    size_t offset; /* of the directory, which is where the last member must end */
    char *text;    /* holds the names */
} zip_directory;

/* The directory starts as zeros, and must be freed even after a failure. */
tn_status zip_read_directory(const source *file, zip_directory *directory);
void zip_free_directory(zip_directory *directory);

/* Finds an item's data. It refuses what cannot be unpacked, sizes that cannot be true, and data
 * that runs into the next item. */
tn_status zip_locate(const source *file, const zip_directory *directory, size_t index,
                     member *place);

#endif
