/* An open file, whatever its format, and what a format's reader fills in. */
#ifndef IO_FILE_H
#define IO_FILE_H

#include "source.h"

#include <tenon/io.h>

/* One allocation, with its strings after the dims. */
typedef struct entry {
    const char *name, *stored_dtype;
    int64_t index;
    size_t offset, bytes; /* in the file */
    tn_dtype dtype;
    bool big_endian, column_major;
    struct entry *values, *scales; /* what a quantized one consists of, and owns */
    tn_quantization quantization;
    int32_t rank;
    int64_t dims[];
} entry;

struct tn_file {
    char *path;
    source *source;
    tn_format format;
    entry **entries, **by_name;
    int64_t count, capacity;
    tn_metadata *metadata; /* each key is one allocation, with its value after it */
    int64_t metadata_count, metadata_capacity;
};

/* Each copies its strings. The entry has only those and room for its dims; NULL on failure. */
entry *entry_new(const char *name, const char *stored_dtype, int32_t rank);
entry *file_add_entry(tn_file *file, const char *name, const char *stored_dtype, int32_t rank);
tn_status file_add_metadata(tn_file *file, const char *key, const char *value);

/* Once all are added: makes names and keys ready for look-up, and refuses a duplicate. */
tn_status file_build_indices(tn_file *file);

/* A new array of the entries; NULL on failure. `compare` gets pointers to its items. */
entry **file_sorted_entries(const tn_file *file, int (*compare)(const void *, const void *));

/* The bits that the elements of a known dtype take; false if no file could hold them. */
bool entry_bits(const entry *tensor, uint64_t *bits);

/* The readers. Their failures do not name the path. */
tn_status npy_read_header(tn_file *file);
tn_status safetensors_read_header(tn_file *file);

#endif
