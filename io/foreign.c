#include "foreign.h"

#include <stdbool.h>
#include <string.h>

/* A file that has `magic` at `offset`, and `word` (if there is one) anywhere in the sample. */
typedef struct signature {
    size_t offset;
    const char *magic, *word, *name;
} signature;

/* The first row that matches names the file. */
static const signature binary_signatures[] = {
    {0, "PK\3\4", "data.pkl",
     "a PyTorch checkpoint (a ZIP archive of pickles); load it in PyTorch, and save it as "
     "safetensors"},
    {0, "PK\3\4", NULL, "a ZIP archive without .npy files"},
    {0, "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46", NULL,
     "a PyTorch checkpoint (a pickle); load it in PyTorch, and save it as safetensors"},
    {0, "lmgg", NULL, "a GGML file"},
    {0, "fmgg", NULL, "a GGML file"},
    {0, "tjgg", NULL, "a GGML file"},
    {0, "\x89HDF\r\n", NULL, "an HDF5 file"},
    {0, "MATLAB ", "MAT-file", "a MATLAB file"},
    {4, "TFL3", NULL, "a TensorFlow Lite model"},
    {4, "ORTM", NULL, "an ONNX Runtime model"},
    {0, "PAR1", NULL, "a Parquet file"},
    {0, "ARROW1", NULL, "an Arrow file"},
    {0, "SQLite format 3", NULL, "an SQLite database"},
    {0, "\x1f\x8b\x08", NULL, "a gzip file; unpack it"},
    {0, "BZh", "1AY&SY", "a bzip2 file; unpack it"},
    {0, "\3757zXZ", NULL, "an xz file; unpack it"},
    {0, "\x28\xb5\x2f\xfd", NULL, "a Zstandard (zstd) file; unpack it"},
    {0, "\x04\x22\x4d\x18", NULL, "an LZ4 file; unpack it"},
    {0, "7z\xbc\xaf", NULL, "a 7-Zip archive; unpack it"},
    {257, "ustar", NULL, "a tar archive; unpack it"},
    {0, "\x89PNG", NULL, "a PNG image"},
    {0, "\xff\xd8\xff", NULL, "a JPEG image"},
    {0, "RIFF", "WAVE", "a WAV file"},
    {0, "%PDF", NULL, "a PDF document"},
    {0, "\177ELF", NULL, "an ELF program or library"},
    {0, "\xff\xfe", NULL, "UTF-16 text"},
    {0, "\xfe\xff", NULL, "UTF-16 text"},
    {0},
};

/* These apply after any byte order mark and white space. */
static const signature text_signatures[] = {
    {0, "version https://git-lfs", NULL,
     "a Git LFS pointer; fetch the real file with 'git lfs pull'"},
    {0, "/annex/objects/", NULL, "a git-annex pointer; fetch the real file with 'git annex get'"},
    {0, "{", "\"weight_map\"", "the JSON index of a sharded model"},
    {0, "{", NULL, "JSON text"},
    {0, "[", "\"", "JSON text"},
    {0, "[", ",", "JSON text"},
    {0, "<", "html", "a web page (HTML); check the address that it was downloaded from"},
    {0, "<", "HTML", "a web page (HTML); check the address that it was downloaded from"},
    {0, "<", NULL, "XML or HTML text"},
    {0},
};

static const char *find_signature(const signature *row, const char *start, size_t bytes)
{
    for (; row->magic; row++) {
        size_t length = strlen(row->magic);
        if (bytes >= row->offset + length && memcmp(start + row->offset, row->magic, length) == 0 &&
            (!row->word || memmem(start, bytes, row->word, strlen(row->word)))) {
            break;
        }
    }
    return row->name;
}

static bool is_one_of(char byte, const char *set)
{
    return byte && strchr(set, byte);
}

static bool is_zeros(const char *start, size_t bytes)
{
    return bytes && !start[0] && memcmp(start, start + 1, bytes - 1) == 0;
}

static const char *name_text(const char *start, size_t bytes)
{
    /* A downloader that reserved room leaves zeros after the text. */
    size_t length = strnlen(start, bytes);
    bytes = length > 12 && is_zeros(start + length, bytes - length) ? length : bytes;
    for (size_t i = 0; i < bytes; i++) {
        if ((unsigned char)start[i] < ' ' && !is_one_of(start[i], "\t\r\n\f")) {
            return NULL;
        }
    }
    size_t skip = memcmp(start, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    while (skip < bytes && is_one_of(start[skip], " \t\r\n")) {
        skip++;
    }
    const char *name = find_signature(text_signatures, start + skip, bytes - skip);
    bool is_text = skip == bytes || (unsigned char)start[skip] < 0xf5;
    return name ? name : (is_text ? "a text file" : NULL);
}

/* Formats without a magic, which only their first few fields give away. */
static const char *name_by_fields(const char *start, size_t bytes)
{
    /* The PROTO opcode, a protocol, and another opcode. */
    if (start[0] == '\x80' && is_one_of(start[1], "\2\3\4\5") && start[2]) {
        return "a Python pickle";
    }
    /* In Protocol Buffers, field 1 as a small number, and the tag of another field. In an ONNX
     * model that number is the IR version. */
    if (start[0] == '\x08' && start[1] >= 3 && start[1] < 32 &&
        is_one_of(start[2], "\x12\x1a\x22\x28\x32\x3a\x42")) {
        return "an ONNX model; run it with 'tenon run', or open it with tn_onnx_open";
    }
    if (start[0] == '\x08' && start[1] && is_one_of(start[2], "\x08\x10\x12")) {
        return "a Protocol Buffers message, such as an ONNX tensor or a TensorFlow model";
    }
    if (bytes >= 64 && is_zeros(start, bytes)) {
        return "one that starts with zeros alone, as an unfinished download may";
    }
    return NULL;
}

const char *foreign_format(const char *start, size_t bytes)
{
    if (bytes < 3) {
        return NULL;
    }
    const char *name = find_signature(binary_signatures, start, bytes);
    name = name ? name : name_by_fields(start, bytes);
    return name ? name : name_text(start, bytes);
}

const char *tensor_file_format(const char *start, size_t bytes)
{
    static const signature signatures[] = {{0, "\x93NUMPY", NULL, "a .npy file"},
                                           {0, "PK\3\4", ".npy", "a .npz file"},
                                           {0, "GGUF", NULL, "a GGUF file"},
                                           {8, "{\"", NULL, "a safetensors file"},
                                           {0}};
    /* Text may have a brace there too, but no length of a header before it. */
    bool has_length = bytes > 8 && is_zeros(start + 4, 4);
    return find_signature(signatures, start,
                          has_length || bytes <= 8 || start[8] != '{' ? bytes : 8);
}
