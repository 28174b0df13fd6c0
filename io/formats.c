#include "formats.h"
#include "message.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are used in place");

/* In the order in which the safetensors package writes data. */
const dtype_spelling dtype_spellings[] = {
    {TN_U64, "U64", "u8"},        {TN_I64, "I64", "i8"},
    {TN_F64, "F64", "f8"},        {TN_F32, "F32", "f4"},
    {TN_U32, "U32", "u4"},        {TN_I32, "I32", "i4"},
    {TN_BF16, "BF16", NULL},      {TN_F16, "F16", "f2"},
    {TN_U16, "U16", "u2"},        {TN_I16, "I16", "i2"},
    {TN_F8E8M0, "F8_E8M0", NULL}, {TN_F8E4M3, "F8_E4M3", NULL},
    {TN_F8E5M2, "F8_E5M2", NULL}, {TN_I8, "I8", "i1"},
    {TN_U8, "U8", "u1"},          {TN_F6E3M2, "F6_E3M2", NULL},
    {TN_F6E2M3, "F6_E2M3", NULL}, {TN_F4E2M1, "F4", NULL},
    {TN_BOOL, "BOOL", "b1"},      {0},
};

const dtype_spelling *spelling_of(tn_dtype dtype)
{
    const dtype_spelling *row = dtype_spellings;
    while (row->dtype && row->dtype != dtype) {
        row++;
    }
    return row->dtype ? row : NULL;
}

/* strcasecmp would follow the program's locale. */
static bool is_extension(const char *text, const char *lower)
{
    for (; *lower && (*text | 0x20) == *lower; text++) {
        lower++;
    }
    return !*text && !*lower;
}

tn_format format_of_extension(const char *path)
{
    const char *dot = strrchr(path, '.');
    if (dot && is_extension(dot + 1, "npy")) {
        return TN_FORMAT_NPY;
    }
    return dot && is_extension(dot + 1, "safetensors") ? TN_FORMAT_SAFETENSORS : TN_FORMAT_NONE;
}

tn_format tn_format_of_path(const char *path)
{
    tn_format format = path ? format_of_extension(path) : TN_FORMAT_NONE;
    if (format == TN_FORMAT_NONE) {
        tn_set_error(TN_ERR_INVALID_ARGUMENT,
                     "%s: expected a path that ends in .npy or .safetensors", path ? path : "NULL");
    }
    return format;
}

const char *format_name(tn_format format)
{
    static const char *const names[] = {[TN_FORMAT_NPY] = ".npy",
                                        [TN_FORMAT_SAFETENSORS] = "safetensors",
                                        [TN_FORMAT_GGUF] = "GGUF",
                                        [TN_FORMAT_NPZ] = ".npz"};
    return names[format];
}

uint64_t read_little_endian(const char *bytes, int count)
{
    uint64_t value = 0;
    memcpy(&value, bytes, (size_t)count);
    return value;
}
