/* What the reader and the writer of each format share. */
#ifndef IO_FORMATS_H
#define IO_FORMATS_H

#include <tenon/io.h>

#define NPY_MAGIC "\x93NUMPY"

/* How a message starts that says what a file is instead. */
#define EXPECTED_A_TENSOR_FILE "expected a .npy, .npz, safetensors or GGUF file"

typedef struct dtype_spelling {
    tn_dtype dtype;
    const char *safetensors;
    const char *npy; /* without the byte order; NULL if the format lacks the dtype */
} dtype_spelling;

/* The plain dtypes, widest first, and then a row of zeros. */
extern const dtype_spelling dtype_spellings[];

/* NULL for a dtype that is not plain. */
const dtype_spelling *spelling_of(tn_dtype dtype);

/* As tn_format_of_path, without the error. */
tn_format format_of_extension(const char *path);

/* NumPy rewrites its files in place, so their data is not safe to use where it is. */
static inline bool format_is_used_in_place(tn_format format)
{
    return format == TN_FORMAT_SAFETENSORS || format == TN_FORMAT_GGUF;
}

/* As messages spell it. */
const char *format_name(tn_format format);

uint64_t read_little_endian(const char *bytes, int count);

#endif
