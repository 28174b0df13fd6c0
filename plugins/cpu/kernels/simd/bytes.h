/* Vectors of bytes. A load of `count` bytes, which may be more than it needs, touches no others and
 * gives zeros for them. */
#ifndef CPU_BYTES_H
#define CPU_BYTES_H

#include "shuffle.h"

typedef uint8_t vu8 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t vu16 __attribute__((vector_size(VECTOR_BYTES)));

/* As many bytes as a vector has 16-bit lanes, and as it has 32-bit ones. */
typedef uint8_t vu8_half __attribute__((vector_size(VECTOR_BYTES / 2)));
typedef uint8_t vu8_quarter __attribute__((vector_size(VECTOR_BYTES / 4)));
typedef int8_t vi8_quarter __attribute__((vector_size(VECTOR_BYTES / 4), aligned(1)));

CPU_INLINE vu8 vu8_load(const void *from)
{
    return (vu8)vf32_load(from);
}

CPU_INLINE void vu8_store(void *to, vu8 bytes)
{
    vf32_store(to, (vf32)bytes);
}

CPU_INLINE vu8 vu8_splat(int32_t byte)
{
    return (uint8_t)byte + (vu8){0};
}

#if VECTOR_BYTES == 64
CPU_INLINE uint64_t first_bytes(int64_t count)
{
    return _bzhi_u64(UINT64_MAX, (uint32_t)cpu_min(count, 64));
}
#else
/* Fills `to`, which holds zeros. Only the short case is a call. */
CPU_INLINE void copy_first(void *to, size_t size, const uint8_t *from, int64_t count)
{
    if (count >= (int64_t)size) {
        memcpy(to, from, size);
    } else {
        uint8_t some[VECTOR_BYTES] = {0};
        memcpy(some, from, (size_t)count);
        memcpy(to, some, size);
    }
}
#endif

CPU_INLINE vu8 vu8_load_first(const uint8_t *from, int64_t count)
{
#if VECTOR_BYTES == 64
    return (vu8)_mm512_maskz_loadu_epi8(first_bytes(count), from);
#else
    vu8 bytes;
    copy_first(&bytes, sizeof bytes, from, count);
    return bytes;
#endif
}

CPU_INLINE vu8_half vu8_half_load_first(const uint8_t *from, int64_t count)
{
#if VECTOR_BYTES == 64
    return (vu8_half)_mm256_maskz_loadu_epi8((uint32_t)first_bytes(count), from);
#else
    vu8_half bytes;
    copy_first(&bytes, sizeof bytes, from, count);
    return bytes;
#endif
}

/* Each byte in a 16-bit lane. */
CPU_INLINE vu16 vu16_load_first_bytes(const uint8_t *from, int64_t count)
{
    const vu8_half bytes = vu8_half_load_first(from, count);
#if VECTOR_BYTES == 64
    return (vu16)_mm512_cvtepu8_epi16((__m256i)bytes);
#elif VECTOR_BYTES == 32
    return (vu16)_mm256_cvtepu8_epi16((__m128i)bytes);
#elif defined(VECTOR_NEON)
    return (vu16)vmovl_u8(bytes);
#else
    return __builtin_convertvector(bytes, vu16);
#endif
}

/* Each byte in a 32-bit lane. */
CPU_INLINE vu32 vu32_load_first_bytes(const uint8_t *from, int64_t count)
{
#if VECTOR_BYTES == 64
    return (vu32)_mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8((uint16_t)first_bytes(count), from));
#else
    vu8_quarter bytes;
    copy_first(&bytes, sizeof bytes, from, count);
#if VECTOR_BYTES == 32
    return (vu32)_mm256_cvtepu8_epi32(_mm_cvtsi64_si128((long long)bytes));
#elif defined(VECTOR_NEON)
    return vmovl_u16(vget_low_u16(vmovl_u8((uint8x8_t)vdup_n_u32((uint32_t)bytes))));
#else
    return __builtin_convertvector(bytes, vu32);
#endif
#endif
}

CPU_INLINE vi32 vi32_load_i8(const int8_t *from)
{
#if VECTOR_BYTES == 64
    return (vi32)_mm512_cvtepi8_epi32(_mm_loadu_si128((const __m128i *)from));
#elif VECTOR_BYTES == 32
    return (vi32)_mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i *)from));
#elif defined(VECTOR_NEON)
    const int8x8_t twice = (int8x8_t)vdup_n_u32((uint32_t) * (const vi8_quarter *)from);
    return vmovl_s16(vget_low_s16(vmovl_s8(twice)));
#else
    return __builtin_convertvector(*(const vi8_quarter *)from, vi32);
#endif
}

/* Each lane is in [-128, 127]. With NEON it may be any, and gives its low byte. */
CPU_INLINE void vi32_store_i8(int8_t *to, vi32 value)
{
#if VECTOR_BYTES == 32
    const __m128i words = _mm_packs_epi32(_mm256_castsi256_si128((vi64)value),
                                          _mm256_extracti128_si256((vi64)value, 1));
    _mm_storel_epi64((__m128i *)to, _mm_packs_epi16(words, words));
#elif defined(VECTOR_NEON)
    const int8x16_t lowest = vqtbl1q_s8((int8x16_t)value, (vu8){0, 4, 8, 12});
    *(vi8_quarter *)to = (vi8_quarter)((vi32)lowest)[0];
#else
    *(vi8_quarter *)to = __builtin_convertvector(value, vi8_quarter);
#endif
}

/* A vector with these 16 bytes again and again. */
CPU_INLINE vu8 vu8_repeat(const uint8_t *sixteen)
{
    vu8 bytes;
    for (int at = 0; at < VECTOR_BYTES; at += 16) {
        memcpy((char *)&bytes + at, sixteen, 16);
    }
    return bytes;
}

/* Each index, from 0 to 15, picks a byte of the 16 in `table` that lie where it does. One of 255
 * gives 0. */
CPU_INLINE vu8 vu8_look_up(vu8 table, vu8 indices)
{
#if VECTOR_BYTES > 16
    return (vu8)VECTOR_X86(shuffle_epi8)((vi64)table, (vi64)indices);
#elif defined(VECTOR_NEON)
    return (vu8)vqtbl1q_u8((uint8x16_t)table, (uint8x16_t)indices);
#else
    for (int i = 0; i < VECTOR_BYTES; i++) {
        indices[i] = indices[i] < 16 ? table[indices[i]] : 0;
    }
    return indices;
#endif
}

/* Words 1, 3, 5, ... of a and b, laid end to end. */
CPU_INLINE vi32 odd_words(vi32 a, vi32 b)
{
#if VECTOR_BYTES == 32
    return (vi32)_mm256_permute4x64_pd((vf64)_mm256_shuffle_ps((vf32)a, (vf32)b, 0xdd), 0xd8);
#else
    return pick_words(a, b, 2 * vi32_iota() + 1);
#endif
}

/* One half of the 16-byte pieces of a and b, in turns. It puts in order the two results of x86's
 * unpacking, which stays within such pieces. */
CPU_INLINE vi32 interleave_pieces(vi32 a, vi32 b, int half)
{
    const vi32 number = vi32_iota() / 4 + half * (int32_t)(VF32_LANES / 4);
    return pick_words(a, b, number % 2 * (int32_t)VF32_LANES + number / 2 * 4 + vi32_iota() % 4);
}

/* One half of the bytes of a and b, in turns. */
CPU_INLINE vu8 vu8_interleave(vu8 a, vu8 b, int half)
{
#ifdef VECTOR_X86
    return (vu8)interleave_pieces((vi32)VECTOR_X86(unpacklo_epi8)((vi64)a, (vi64)b),
                                  (vi32)VECTOR_X86(unpackhi_epi8)((vi64)a, (vi64)b), half);
#elif defined(VECTOR_NEON)
    return (vu8)(half ? vzip2q_u8((uint8x16_t)a, (uint8x16_t)b)
                      : vzip1q_u8((uint8x16_t)a, (uint8x16_t)b));
#else
    vu8 both = a;
    for (int i = 0; i < VECTOR_BYTES; i++) {
        both[i] = (i % 2 ? b : a)[(half * VECTOR_BYTES + i) / 2];
    }
    return both;
#endif
}

#endif
