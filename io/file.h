/* An open file, whatever its format, and what a format's reader fills in. */
#ifndef IO_FILE_H
#define IO_FILE_H

#include "stream.h"

#include <tenon/io.h>

/* The limits of every format: on the bytes that describe the tensors, and on the count of tensors
 * or of metadata pairs. */
enum { FILE_MAX_HEADER = 100000000, FILE_MAX_MEMBERS = 1000000 };

/* One allocation, with its strings after the dims. */
typedef struct entry {
    const char *name, *stored_dtype;
    int64_t index;
    const tn_file *part; /* the file that holds it, if that is not the one that was opened */
    member member;
    size_t offset, bytes; /* in that member */
    tn_dtype dtype;
    bool big_endian, column_major;
    struct entry *values, *scales;      /* what a quantized one consists of, and owns */
    const struct gguf_type *block_type; /* or what it is converted from */
    tn_quantization quantization;
    int32_t rank;
    int64_t dims[];
} entry;

typedef struct metadata_array {
    const char *key;        /* that of its pair */
    tn_metadata_array view; /* with neither numbers nor strings for an array of arrays */
    void *data;             /* the allocation that the view points into */
} metadata_array;

struct tn_file {
    char *path;
    source *source;
    tn_format format;
    bool has_blocks; /* which are converted, and so should not be resident as they are */
    entry **entries, **by_name;
    int64_t count, capacity;
    tn_metadata *metadata; /* each key is one allocation, with its value after it */
    int64_t metadata_count, metadata_capacity;
    metadata_array *arrays;
    int64_t array_count, array_capacity;
    tn_file *next_part; /* the file that was opened is the head of a list, and owns the rest */
};

/* Each copies its strings. The entry has only those and room for its dims; NULL on failure. */
entry *entry_new(const char *name, const char *stored_dtype, int32_t rank);
entry *file_add_entry(tn_file *file, const char *name, const char *stored_dtype, int32_t rank);
tn_status file_add_metadata(tn_file *file, const char *key, const char *value);

/* The file then owns the entry, unless this fails. */
tn_status file_append_entry(tn_file *file, entry *added);

/* Adds a pair, and an array with only its key set, which may move when the next is added. */
metadata_array *file_add_array(tn_file *file, const char *key, const char *summary);

/* Once all are added: makes names and keys ready for look-up, and refuses a duplicate. */
tn_status file_build_indices(tn_file *file);

/* A new array of the entries; NULL on failure. `compare` gets pointers to its items. */
entry **file_sorted_entries(const tn_file *file, int (*compare)(const void *, const void *));

/* A `compare` that orders entries by where their data lies. */
int entry_compare_ranges(const void *left, const void *right);

/* False if the count overflows. */
bool entry_count_elements(const entry *tensor, uint64_t *count);

/* The bits that the elements of a known dtype take; false if no file could hold them. */
bool entry_bits(const entry *tensor, uint64_t *bits);

/* The readers. Their failures do not name the path. */
tn_status npy_read_header(tn_file *file);
tn_status npy_add_entry(tn_file *file, const char *name, stream *data);
tn_status safetensors_read_header(tn_file *file);

#endif
