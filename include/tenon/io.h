/* libtenon-io: tensors in .npy, .npz, safetensors and GGUF files.
 *
 *     tn_file *file = tn_file_open("model.safetensors");
 *     tn_tensor *weight = tn_file_tensor(file, "head.weight", NULL);
 *     tn_file_close(file);
 *
 * A file that the system refuses is TN_ERR_IO, and a malformed one TN_ERR_FORMAT; each message
 * starts with the path. In options, the device says where a tensor goes. A dtype or a kind there is
 * a check, never a conversion, and the device policy is ignored.
 */
#ifndef TENON_IO_H
#define TENON_IO_H

#include <tenon/tenon.h>

TN_BEGIN_DECLS

typedef enum tn_format {
    TN_FORMAT_NONE = 0,
    TN_FORMAT_NPY = 1,
    TN_FORMAT_SAFETENSORS = 2,
    TN_FORMAT_GGUF = 3, /* this one and the next are read, but not written */
    TN_FORMAT_NPZ = 4
} tn_format;

/* The format in which tn_save writes a path: the one that its extension names, in any letter case.
 * Else TN_FORMAT_NONE, with an error. */
TN_API tn_format tn_format_of_path(const char *path);

/* A writable copy of the only tensor in a file. */
TN_API tn_tensor *tn_load(const char *path, const tn_options *options);

/* An open file. Threads may read one together, and its strings last until it is closed. */
typedef struct tn_file tn_file;

/* Opens a file and checks its whole header. The contents decide the format, not the name. If the
 * file is cut short later, taking a tensor from it is TN_ERR_IO.
 *
 * A model in several files opens as one: safetensors shards by their index, such as
 * model.safetensors.index.json, and a split GGUF file by its first part. */
TN_API tn_file *tn_file_open(const char *path);

/* Closes a file (NULL too). The tensors that came from it stay valid. */
TN_API void tn_file_close(tn_file *file);

/* The format that its contents have. */
TN_API tn_format tn_file_format(const tn_file *file);

typedef struct tn_file_entry {
    uint32_t size;            /* set by the caller */
    tn_dtype dtype;           /* TN_DTYPE_NONE for one that Tenon lacks */
    const char *name;         /* "" in a .npy file */
    const char *stored_dtype; /* as the file spells it */
    int32_t rank;             /* may be past TN_MAX_RANK, and then the tensor cannot be taken */
    const int64_t *dims;      /* row-major, so a GGUF file's are reversed */
    uint64_t bytes;           /* in the file, before any compression */
    tn_scheme scheme;         /* these five are 0 unless the dtype is TN_QFLOAT */
    int32_t axis;
    int64_t block;
    int32_t bits;
    tn_dtype scale_dtype;
    const char *path; /* of the file that holds it, which may be a shard */
} tn_file_entry;

/* The tensors, in the order of the header. An index outside them is TN_ERR_INDEX. */
TN_API int64_t tn_file_entry_count(const tn_file *file);
TN_API TN_MUST_USE tn_status tn_file_entry_at(const tn_file *file, int64_t index,
                                              tn_file_entry *info);

/* The index of the tensor with this name. If there is none it is -1, which is not a failure. */
TN_API int64_t tn_file_find(const tn_file *file, const char *name);

/* A tensor for reading. On a host device, the aligned data of a safetensors file and the plain
 * types of a GGUF file are read-only, and as a rule are used in place. While such a tensor lives,
 * the file may be replaced or removed, and this process may save over it, but it must not be cut
 * short or written to in any other way. In all other cases the data is copied. A GGUF block type,
 * such as Q4_K, becomes a tensor that is quantized along its last axis, with exactly the same
 * elements. */
TN_API tn_tensor *tn_file_tensor(const tn_file *file, const char *name, const tn_options *options);

/* A writable copy. */
TN_API tn_tensor *tn_file_copy(const tn_file *file, const char *name, const tn_options *options);

/* One pair from a file's metadata. GGUF's values have types, and are given as text: an integer in
 * decimal, a bool as "true" or "false", and a float so that strtod in the "C" locale, rounded to
 * the value's own type, gives it back exactly. An array has only a summary here: "[49152 x
 * string]". */
typedef struct tn_metadata {
    const char *key, *value;
} tn_metadata;

/* The pairs are sorted by key. tn_file_metadata gives the value of a key, or NULL if there is none,
 * which is not a failure. */
TN_API int64_t tn_file_metadata_count(const tn_file *file);
TN_API tn_metadata tn_file_metadata_at(const tn_file *file, int64_t index);
TN_API const char *tn_file_metadata(const tn_file *file, const char *key);

/* An array in a GGUF file's metadata, such as a vocabulary. It lasts until the file is closed. */
typedef struct tn_metadata_array {
    uint32_t size;              /* set by the caller */
    tn_dtype dtype;             /* of its numbers or bools, or TN_DTYPE_NONE if it holds strings */
    int64_t count;              /* -1 if the key has no array, which is not a failure */
    const void *numbers;        /* aligned for the dtype; NULL if it holds strings */
    const char *const *strings; /* each ends with a NUL, but may hold any bytes, NULs too */
    const int64_t *lengths;     /* of the strings, in bytes, without the last NUL */
} tn_metadata_array;

/* Describes the array under a key. An array of arrays is TN_ERR_UNSUPPORTED_DTYPE. */
TN_API TN_MUST_USE tn_status tn_file_metadata_array(const tn_file *file, const char *key,
                                                    tn_metadata_array *array);

/* Saving takes any view on any device, and changes only the destination's bytes: its links, owner,
 * permissions and attributes stay. It goes through a temporary file, fsync and rename, so a full
 * disk or a kill leaves the old file whole. Where a rename is refused or would change more, the
 * temporary file is copied over the old one, with a warning in the log. */

/* Writes one tensor in the format of the path's extension. Its name in safetensors is "out". */
TN_API TN_MUST_USE tn_status tn_save(const char *path, const tn_tensor *tensor);

/* The same for several files, none of which is replaced until all are written. */
TN_API TN_MUST_USE tn_status tn_save_each(const char *const *paths, const tn_tensor *const *tensors,
                                          int32_t count);

typedef struct tn_named_tensor {
    const char *name;
    const tn_tensor *tensor;
} tn_named_tensor;

/* Writes a safetensors file, whatever the extension. Names and keys are distinct UTF-8 strings.
 * A quantized tensor NAME also takes the name NAME.scales and the key tenon.quantized.NAME, and is
 * read back as one tensor. */
TN_API TN_MUST_USE tn_status tn_save_safetensors(const char *path, const tn_named_tensor *tensors,
                                                 int64_t count, const tn_metadata *metadata,
                                                 int64_t metadata_count);

TN_END_DECLS
#endif
