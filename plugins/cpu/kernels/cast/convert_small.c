/* f32 to and from the floats of 16 bits and fewer. */
#include "convert_steps.h"
#include "kernels/simd/bytes.h"
#include "kernels/simd/half.h"

/* A format of 8 bits or fewer that has a sign. Codes here are without it. */
typedef struct small_format {
    int bits, mantissa, bias;
    float largest;
    float overflow;    /* the value that the code after the largest would have */
    int32_t nan;       /* the code that NaN becomes; 0 if the format has none */
    int32_t first_nan; /* this code and those above it are NaN */
    int32_t infinity;  /* -1 if the format has none */
} small_format;

static const small_format formats[] = {
    [TN_F8E4M3] = {8, 3, 7, 448, 480, 0x7f, 0x7f, -1},
    [TN_F8E5M2] = {8, 2, 15, 57344, 65536, 0x7e, 0x7d, 0x7c},
    [TN_F6E2M3] = {6, 3, 1, 7.5F, 7.5F, 0, 0x80, -1},
    [TN_F6E3M2] = {6, 2, 3, 28, 28, 0, 0x80, -1},
    [TN_F4E2M1] = {4, 1, 1, 6, 6, 0, 0x80, -1},
};

enum { F32_INFINITY = 0x7f800000, F32_NAN = 0x7fc00000, F32_HALF_STEP = 0x400000 };

typedef vu8_quarter vu8_quarter_unaligned __attribute__((aligned(1)));

CPU_INLINE vi32 load_bytes(const void *from)
{
#if VECTOR_BYTES == 64
    return (vi32)_mm512_cvtepu8_epi32(_mm_loadu_si128(from));
#elif VECTOR_BYTES == 32
    return (vi32)_mm256_cvtepu8_epi32(_mm_loadl_epi64(from));
#elif defined(VECTOR_NEON)
    return (vi32)vu32_load_first_bytes(from, VF32_LANES);
#else
    return __builtin_convertvector(*(const vu8_quarter_unaligned *)from, vi32);
#endif
}

/* Each lane is in [0, 255]. */
CPU_INLINE void store_bytes(void *to, vi32 value)
{
#if VECTOR_BYTES == 32
    __m128i words = _mm_packs_epi32(_mm256_castsi256_si128((vi64)value),
                                    _mm256_extracti128_si256((vi64)value, 1));
    _mm_storel_epi64(to, _mm_packus_epi16(words, words));
#elif VECTOR_BYTES == 16 && defined(VECTOR_X86)
    __m128i words = _mm_packs_epi32((vi64)value, (vi64)value);
    memcpy(to, &(int){_mm_cvtsi128_si32(_mm_packus_epi16(words, words))}, 4);
#elif defined(VECTOR_NEON)
    vi32_store_i8(to, value);
#else
    *(vu8_quarter_unaligned *)to = __builtin_convertvector(value, vu8_quarter);
#endif
}

CPU_INLINE vf32 decode_e8m0(vi32 code)
{
    return (vf32)(code << 23 | (((code == 0) | (code == 255)) & F32_HALF_STEP));
}

CPU_INLINE vi32 encode_e8m0(vf32 x)
{
    /* Code 0 is a subnormal f32, so the tie above it is not where the others are. */
    vi32 bits = (vi32)vf32_min(vf32_abs(x), vf32_splat(0x1p127F));
    vi32 code = ((bits + F32_HALF_STEP) >> 23) & (bits >= F32_HALF_STEP * 3 / 2);
    return code | (~(x >= 0) & 255);
}

CPU_INLINE vf32 decode_signed(vi32 code, const small_format *format)
{
    const int32_t sign = 1 << (format->bits - 1);
    vi32 magnitude = code & (sign - 1);
    vi32 bits = (vi32)vf32_decode_small(magnitude, format->mantissa, format->bias);
    bits = vi32_select(magnitude == format->infinity, vi32_splat(F32_INFINITY), bits);
    bits = vi32_select(magnitude >= format->first_nan, vi32_splat(F32_NAN), bits);
    return (vf32)((vu32)bits | (vu32)(code & sign) << (32 - format->bits));
}

CPU_INLINE vi32 encode_signed(vf32 x, const small_format *format, float limit)
{
    vi32 code =
        vf32_encode_small(vf32_min(vf32_abs(x), vf32_splat(limit)), format->mantissa, format->bias);
    vi32 sign = (vi32)((vu32)x >> (32 - format->bits)) & (1 << (format->bits - 1));
    if (format->nan == 0) {
        return (code | sign) & ~vf32_is_nan(x);
    }
    return vi32_select(vf32_is_nan(x), vi32_splat(format->nan), code) | sign;
}

/* In these, `count` is a whole number of vectors. */

static void decode_vectors(float *restrict to, const void *from, tn_dtype dtype, int64_t count)
{
    const uint16_t *halves = from;
    const uint8_t *bytes = from;
    if (dtype == TN_F16) {
        for (int64_t i = 0; i < count; i += VF32_LANES) {
            vf32_store(to + i, vf32_load_f16(halves + i));
        }
    } else if (dtype == TN_BF16) {
        for (int64_t i = 0; i < count; i += VF32_LANES) {
            vf32_store(to + i, vf32_load_bf16(halves + i));
        }
    } else if (dtype == TN_F8E8M0) {
        for (int64_t i = 0; i < count; i += VF32_LANES) {
            vf32_store(to + i, decode_e8m0(load_bytes(bytes + i)));
        }
    } else {
        const small_format format = formats[dtype];
        for (int64_t i = 0; i < count; i += VF32_LANES) {
            vf32_store(to + i, decode_signed(load_bytes(bytes + i), &format));
        }
    }
}

CPU_INLINE void encode_bytes(uint8_t *to, small_format format, const float *from, int64_t count,
                             bool saturate)
{
    const float limit = saturate ? format.largest : format.overflow;
    for (int64_t i = 0; i < count; i += VF32_LANES) {
        store_bytes(to + i, encode_signed(vf32_load(from + i), &format, limit));
    }
}

/* AVX2 narrows two vectors for the price of one. This stops at a NaN, and returns how far it got.
 */
CPU_INLINE int64_t encode_bf16_pairs(uint16_t *to CPU_UNUSED, const float *from CPU_UNUSED,
                                     int64_t count CPU_UNUSED)
{
    int64_t i = 0;
#if VECTOR_BYTES == 32
    for (; i + 2 * VF32_LANES <= count; i += 2 * VF32_LANES) {
        const vf32 a = vf32_load(from + i);
        const vf32 b = vf32_load(from + i + VF32_LANES);
        if (vi32_any((vi32)_mm256_cmp_ps(a, b, _CMP_UNORD_Q))) {
            break;
        }
        const __m256i codes =
            _mm256_packus_epi32((vi64)vf32_round_bf16(a), (vi64)vf32_round_bf16(b));
        _mm256_storeu_si256((__m256i *)(to + i), _mm256_permute4x64_epi64(codes, 0xd8));
    }
#endif
    return i;
}

static void encode_vectors(void *to, tn_dtype dtype, const float *from, int64_t count,
                           bool saturate)
{
    if (dtype == TN_F16) {
        for (int64_t i = 0; i < count; i += VF32_LANES) {
            vf32_store_f16((uint16_t *)to + i, vf32_load(from + i));
        }
    } else if (dtype == TN_BF16) {
        for (int64_t i = encode_bf16_pairs(to, from, count); i < count; i += VF32_LANES) {
            vf32_store_bf16((uint16_t *)to + i, vf32_load(from + i));
        }
    } else if (dtype == TN_F8E8M0) {
        for (int64_t i = 0; i < count; i += VF32_LANES) {
            store_bytes((uint8_t *)to + i, encode_e8m0(vf32_load(from + i)));
        }
    } else if (dtype == TN_F8E4M3) {
        /* The common format gets an instance with constant shifts. */
        encode_bytes(to, formats[TN_F8E4M3], from, count, saturate);
    } else {
        encode_bytes(to, formats[dtype], from, count, saturate);
    }
}

void cpu_decode_small(float *to, const void *from, tn_dtype dtype, int64_t count)
{
    const int64_t whole = count & -VF32_LANES;
    decode_vectors(to, from, dtype, whole);
    if (whole < count) {
        const int64_t size = cpu_dtype_size(dtype);
        uint16_t codes[VF32_LANES] = {0};
        float values[VF32_LANES];
        memcpy(codes, (const char *)from + whole * size, (size_t)((count - whole) * size));
        decode_vectors(values, codes, dtype, VF32_LANES);
        vf32_store_first(to + whole, count - whole, vf32_load(values));
    }
}

void cpu_encode_small(void *to, tn_dtype dtype, const float *from, int64_t count, bool saturate)
{
    const int64_t whole = count & -VF32_LANES;
    encode_vectors(to, dtype, from, whole, saturate);
    if (whole < count) {
        const int64_t size = cpu_dtype_size(dtype);
        uint16_t codes[VF32_LANES];
        float values[VF32_LANES];
        vf32_store(values, vf32_load_first(from + whole, count - whole, 0));
        encode_vectors(codes, dtype, values, VF32_LANES, saturate);
        memcpy((char *)to + whole * size, codes, (size_t)((count - whole) * size));
    }
}
