#include "base/types/dtype.h"
#include "base/error.h"
#include "base/text/spelling.h"

#include <stdio.h>
#include <string.h>

#define ROW(id, text, number, its_kind, its_bits, its_sign)                                        \
    [number] = {                                                                                   \
        .name = #text, .kind = TN_KIND_##its_kind, .bits = (its_bits), .is_signed = (its_sign)},

const dtype_traits dtype_table[TN_DTYPE_COUNT] = {{.name = "none"}, TN_DTYPE_TABLE(ROW)};

static const dtype_traits *traits(tn_dtype dtype)
{
    return &dtype_table[(uint32_t)dtype < TN_DTYPE_COUNT ? dtype : TN_DTYPE_NONE];
}

const char *tn_dtype_name(tn_dtype dtype)
{
    return traits(dtype)->name;
}

tn_kind tn_dtype_kind(tn_dtype dtype)
{
    return traits(dtype)->kind;
}

int32_t tn_dtype_bits(tn_dtype dtype)
{
    return traits(dtype)->bits;
}

bool tn_dtype_is_signed(tn_dtype dtype)
{
    return traits(dtype)->is_signed;
}

size_t tn_dtype_bytes(tn_dtype dtype, int64_t count)
{
    unsigned __int128 bytes = ((unsigned __int128)(uint64_t)count * traits(dtype)->bits + 7) / 8;
    return count < 0 || bytes > PTRDIFF_MAX ? SIZE_MAX : (size_t)bytes;
}

void dtype_offer_name(nearest_word *nearest, tn_dtype dtype)
{
    /* What C, NumPy, PyTorch and safetensors call it. */
    static const char *const aliases[TN_DTYPE_COUNT] = {
        [TN_F64] = "float64 fp64 double",
        [TN_F32] = "float32 fp32 float single",
        [TN_F16] = "float16 fp16 half",
        [TN_BF16] = "bfloat16",
        [TN_F8E4M3] = "float8_e4m3fn f8_e4m3 e4m3",
        [TN_F8E5M2] = "float8_e5m2 f8_e5m2 e5m2",
        [TN_F8E8M0] = "float8_e8m0fnu f8_e8m0 e8m0",
        [TN_F6E2M3] = "float6_e2m3fn f6_e2m3 e2m3",
        [TN_F6E3M2] = "float6_e3m2fn f6_e3m2 e3m2",
        [TN_F4E2M1] = "float4_e2m1fn fp4 e2m1",
        [TN_I8] = "int8 int8_t",
        [TN_I16] = "int16 int16_t short",
        [TN_I32] = "int32 int32_t int",
        [TN_I64] = "int64 int64_t long",
        [TN_U8] = "uint8 uint8_t",
        [TN_U16] = "uint16 uint16_t",
        [TN_U32] = "uint32 uint32_t",
        [TN_U64] = "uint64 uint64_t",
        [TN_BOOL] = "boolean",
    };
    nearest_offer(nearest, dtype_table[dtype].name);
    nearest_offer_aliases(nearest, dtype_table[dtype].name, aliases[dtype] ? aliases[dtype] : "");
}

tn_dtype tn_dtype_from_name(const char *name)
{
    nearest_word nearest = {.word = name ? name : ""};
    for (int dtype = 1; dtype < TN_DTYPE_COUNT; dtype++) {
        if (same_word(nearest.word, dtype_table[dtype].name)) {
            return (tn_dtype)dtype;
        }
    }
    char list[256] = "";
    for (int dtype = 1; dtype < TN_DTYPE_COUNT; dtype++) {
        dtype_offer_name(&nearest, (tn_dtype)dtype);
        size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s", used ? ", " : "; the dtypes are ",
                 dtype_table[dtype].name);
    }
    suggestion hint = nearest_suggestion(&nearest);
    error_set(TN_ERR_INVALID_ARGUMENT, "unknown dtype '%.80s'%s", nearest.word,
              *hint.text ? hint.text : list);
    return TN_DTYPE_NONE;
}

tn_status tn_dtype_check_kind(tn_dtype dtype, tn_kind kind)
{
    if (kind == TN_KIND_NONE || tn_dtype_kind(dtype) != kind) {
        return fail(TN_ERR_KIND_MISMATCH, "expected kind %s, got dtype %s", tn_kind_name(kind),
                    tn_dtype_name(dtype));
    }
    return TN_OK;
}

const char *tn_kind_name(tn_kind kind)
{
    switch (kind) {
    case TN_KIND_FLOAT:
        return "Float";
    case TN_KIND_INT:
        return "Int";
    case TN_KIND_BOOL:
        return "Bool";
    default:
        return "None";
    }
}

tn_status dtype_check_plain(tn_dtype dtype)
{
    if (dtype == TN_QFLOAT) {
        return fail(TN_ERR_UNSUPPORTED_DTYPE, "expected a plain dtype, got qfloat");
    }
    if (!dtype_is_plain(dtype)) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected a dtype, got the number %d", (int)dtype);
    }
    return TN_OK;
}

tn_status dtype_mismatch_status(tn_dtype expected, tn_dtype got)
{
    return tn_dtype_kind(expected) == tn_dtype_kind(got) ? TN_ERR_DTYPE_MISMATCH
                                                         : TN_ERR_KIND_MISMATCH;
}

tn_status dtype_mismatch(tn_dtype expected, tn_dtype got)
{
    tn_status status = dtype_mismatch_status(expected, got);
    return fail(status, "expected dtype %s, got %s; convert one operand with cast",
                tn_dtype_name(expected), tn_dtype_name(got));
}
