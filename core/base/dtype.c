#include "base/dtype.h"
#include "base/error.h"
#include "base/spelling.h"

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

tn_dtype tn_dtype_from_name(const char *name)
{
    nearest_word nearest = {.word = name ? name : ""};
    for (int dtype = 1; dtype < TN_DTYPE_COUNT; dtype++) {
        if (same_word(nearest.word, dtype_table[dtype].name)) {
            return (tn_dtype)dtype;
        }
        nearest_offer(&nearest, dtype_table[dtype].name);
    }
    error_set(TN_ERR_INVALID_ARGUMENT, "unknown dtype '%s'; did you mean '%s'?", nearest.word,
              nearest.best);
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

tn_status dtype_mismatch(tn_dtype expected, tn_dtype got)
{
    tn_status status = tn_dtype_kind(expected) == tn_dtype_kind(got) ? TN_ERR_DTYPE_MISMATCH
                                                                     : TN_ERR_KIND_MISMATCH;
    return fail(status, "expected dtype %s, got %s; convert one operand with cast",
                tn_dtype_name(expected), tn_dtype_name(got));
}
