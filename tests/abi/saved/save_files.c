/* Saves a tensor of each dtype and of each scheme into the working directory. It builds against any
 * release, and the folders beside it hold what it wrote with each.
 *
 * tensors.safetensors has each tensor NAME, and as NAME.f32 the elements that this release read
 * from it. DTYPE.npy is the tensor DTYPE, for each dtype that the format has. */
#include <stdio.h>
#include <tenon/io.h>

enum { MOST = 256, NAME_BYTES = 48 };

static char names[MOST][NAME_BYTES];
static tn_named_tensor tensors[MOST];
static int count;

static void add_one(const char *name, const char *suffix, const tn_tensor *tensor)
{
    snprintf(names[count], NAME_BYTES, "%s%s", name, suffix);
    tensors[count] = (tn_named_tensor){names[count], tensor};
    count++;
}

static void add(const char *name, const tn_tensor *tensor)
{
    bool quantized = tn_tensor_dtype(tensor) == TN_QFLOAT;
    add_one(name, "", tensor);
    add_one(name, ".f32", quantized ? tn_dequantize(tensor, TN_F32) : tn_cast(tensor, TN_F32));
}

/* Sixteenths from -4 to 4, in an order that differs from block to block. */
static tn_tensor *sample(int64_t rows, int64_t columns)
{
    tn_tensor *index = tn_arange(TN_INT(0), TN_INT(rows * columns), TN_INT(1), NULL);
    tn_tensor *mixed = tn_rem_scalar(tn_mul(index, tn_add_scalar(index, TN_INT(36))), TN_INT(127));
    tn_tensor *centered = tn_cast(tn_sub_scalar(mixed, TN_INT(63)), TN_F32);
    return tn_reshape(tn_div_scalar(centered, TN_INT(16)), TN_SHAPE(rows, columns));
}

static bool add_dtypes(void)
{
    for (tn_dtype dtype = TN_F64; dtype <= TN_BOOL; dtype++) {
        bool has_sign = dtype != TN_F8E8M0 && (dtype < TN_U8 || dtype > TN_U64);
        tn_tensor *x = tn_cast(has_sign ? sample(2, 4) : tn_abs(sample(2, 4)), dtype);
        add(tn_dtype_name(dtype), x);

        char path[NAME_BYTES];
        snprintf(path, sizeof path, "%s.npy", tn_dtype_name(dtype));
        bool numpy_has_it = dtype <= TN_F16 || dtype >= TN_I8;
        if (numpy_has_it && tn_save(path, x) != TN_OK) {
            return false;
        }
    }
    return true;
}

/* Each row ends with a short block, and with padding in the narrow schemes. */
static void add_scheme(tn_scheme scheme)
{
    const char *stem = tn_scheme_name(scheme);
    char name[NAME_BYTES];
    tn_tensor *x = sample(2, 35);
    add(stem, tn_quantize(x, scheme, 32));
    snprintf(name, sizeof name, "%s-transposed", stem);
    add(name, tn_transpose(tn_quantize(x, scheme, 16), 0, 1));
#if TN_VERSION_MINOR >= 2
    for (int32_t bits = 2; bits <= 8 && tn_scheme_has_codes(scheme); bits++) {
        bool nested = scheme == TN_SCHEME_NESTED;
        const tn_quantization how = {.size = sizeof how,
                                     .scheme = scheme,
                                     .block = 32,
                                     .bits = bits,
                                     .scale_dtype = nested ? TN_DTYPE_NONE : TN_F32};
        snprintf(name, sizeof name, "%s-%d-bits", stem, bits);
        if (scheme != TN_SCHEME_NL4 || bits == 4) {
            add(name, tn_quantize_with(nested ? sample(1, 259) : x, &how));
        }
    }
    if (scheme == TN_SCHEME_NESTED) {
        return;
    }
#endif
    snprintf(name, sizeof name, "%s-one-scale", stem);
    add(name, tn_quantize(x, scheme, 0));
}

int main(void)
{
    tn_scope *scope = tn_scope_begin();
    for (tn_scheme scheme = TN_SCHEME_Q8; scheme < TN_SCHEME_COUNT; scheme++) {
        add_scheme(scheme);
    }
    const tn_metadata note = {"note", "caf\xc3\xa9 \"au lait\""};
    bool saved = add_dtypes() &&
                 tn_save_safetensors("tensors.safetensors", tensors, count, &note, 1) == TN_OK;
    if (!saved) {
        fprintf(stderr, "%s\n", tn_last_error());
    }
    return tn_scope_end(scope) != TN_OK || !saved;
}
