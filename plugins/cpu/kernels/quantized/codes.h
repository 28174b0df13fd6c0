/* Reads packed values into registers, as unsigned bytes that hold level + centre.
 *
 * One step gives two vectors. The 32-bit lane j of both together holds the step's elements 8j to
 * 8j + 7: the even ones and the odd ones, or for a packing in quads, the first four and the last.
 */
#ifndef CPU_CODES_H
#define CPU_CODES_H

#include "kernels/simd/bytes.h"
#include "quantized.h"

#define CODE_STEP ((int64_t)2 * VECTOR_BYTES)

/* A packing is the width of plain codes, from 2 to 8, or one of these. */
enum { PACKING_TABLE = 9, PACKING_F6 = 10 };

/* Passes the packing first, as a constant. */
#define WITH_CONSTANT_PACKING(packing, function, ...)                                              \
    ((packing) == 4               ? function(4, __VA_ARGS__)                                       \
     : (packing) == 8             ? function(8, __VA_ARGS__)                                       \
     : (packing) == 5             ? function(5, __VA_ARGS__)                                       \
     : (packing) == 6             ? function(6, __VA_ARGS__)                                       \
     : (packing) == 2             ? function(2, __VA_ARGS__)                                       \
     : (packing) == 3             ? function(3, __VA_ARGS__)                                       \
     : (packing) == 7             ? function(7, __VA_ARGS__)                                       \
     : (packing) == PACKING_TABLE ? function(PACKING_TABLE, __VA_ARGS__)                           \
                                  : function(PACKING_F6, __VA_ARGS__))

typedef struct code_reader {
    vu8 table;                /* for PACKING_TABLE */
    vu8 flip;                 /* the sign bits of values in two's complement */
    int64_t twos_at, ones_at; /* where those planes start in a row */
    int32_t packing;
} code_reader;

typedef struct code_pair {
    vu8 part[2];
} code_pair;

CPU_INLINE bool packing_is_in_quads(int32_t packing)
{
    return packing == 8 || packing == PACKING_F6;
}

static inline int32_t packing_of(const quantized *q)
{
    return q->scheme == TN_SCHEME_NL4 || q->scheme == TN_SCHEME_MXFP4 ? PACKING_TABLE
           : q->scheme == TN_SCHEME_MXFP6                             ? PACKING_F6
                                                                      : (int32_t)q->bits;
}

static inline code_reader code_reader_of(const quantized *q)
{
    static const int8_t nl4[] = {TN_NL4_LEVELS};
    static const int8_t mxfp4[] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
    const tn_scheme scheme = q->scheme;
    const int8_t *levels = scheme == TN_SCHEME_NL4 ? nl4 : mxfp4;
    const bool is_signed_byte = scheme == TN_SCHEME_Q8 || scheme == TN_SCHEME_MXFP8;
    return (code_reader){.table = vu8_repeat((const uint8_t *)levels) + vu8_splat(level_centre(q)),
                         .flip = vu8_splat(is_signed_byte           ? 0x80
                                           : scheme == TN_SCHEME_Q4 ? 0x88
                                                                    : 0),
                         .twos_at = plane_start(q, 2),
                         .ones_at = plane_start(q, 1),
                         .packing = packing_of(q)};
}

CPU_INLINE code_pair split_fours(int32_t packing, const code_reader *reader, vu8 packed)
{
    const vu32 words = (vu32)(packing == 4 ? packed ^ reader->flip : packed);
    const vu8 even = (vu8)(words & 0x0f0f0f0f), odd = (vu8)(words >> 4 & 0x0f0f0f0f);
    return packing == PACKING_TABLE
               ? (code_pair){{vu8_look_up(reader->table, even), vu8_look_up(reader->table, odd)}}
               : (code_pair){{even, odd}};
}

/* This plane and the next become the bits from `place` on. */
CPU_INLINE void add_twos(code_pair *to, const uint8_t *from, int64_t count, int place)
{
    const vu16 bytes = vu16_load_first_bytes(from, (count + 3) >> 2);
    const vu32 spread = (vu32)bytes << place | (vu32)bytes << (place + 4);
    to->part[0] |= (vu8)(spread & 0x03030303U << place);
    to->part[1] |= (vu8)(spread >> 2 & 0x03030303U << place);
}

/* The product moves every other bit of a byte to a byte of its own. Its carries reach none of them.
 */
CPU_INLINE void add_ones(code_pair *to, const uint8_t *from, int64_t count, int place)
{
    const vu32 bytes = vu32_load_first_bytes(from, (count + 7) >> 3);
    vu32 even = 0x41041U << place | (vu32){0}, odd = even >> 1;
#ifdef VECTOR_X86
    __asm__("" : "+v"(even), "+v"(odd)); /* or GCC would make shifts and adds of each product */
#endif
    to->part[0] |= (vu8)((bytes & 0x55) * even & 0x01010101U << place);
    to->part[1] |= (vu8)((bytes & 0xaa) * odd & 0x01010101U << place);
}

/* A vector of f6e2m3, which are in three quarters as many bytes. */
CPU_INLINE vu8 read_f6(const uint8_t *from, int64_t count)
{
    static const uint8_t threes[] = {0, 1, 2, 2, 3, 4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11};
    const vi32 bytes = (vi32)vu8_load_first(from, (cpu_min(count, VECTOR_BYTES) + 3) / 4 * 3);
    const vi32 twelves = pick_words(bytes, bytes, vi32_iota() - vi32_iota() / 4);
    const vu32 four = (vu32)vu8_look_up((vu8)twelves, vu8_repeat(threes));
    const vu32 pairs = (four & 0xfff) | (four & 0xfff000) << 4;
    const vu8 codes = (vu8)((pairs & 0x3f003f) | (pairs & 0xfc00fc0) << 2);
    /* Magnitude codes up to 16 count eighths; the steps double there, and again at 24. */
    const vu8 magnitude = codes & 0x1f;
    const vu8 past_24 = (vu8)(magnitude > 24) & (magnitude - 24);
    const vu8 eighths = magnitude + ((vu8)(magnitude > 16) & (magnitude - 16)) + past_24 + past_24;
    const vu8 negative = (vu8)(codes > 0x1f);
    return (eighths ^ negative) - negative + 64;
}

/* A step of a packing in quads, with its elements in their own order. */
CPU_INLINE code_pair read_in_order(int32_t packing, const code_reader *reader, const uint8_t *row,
                                   int64_t first, int64_t count)
{
    const int64_t second = first + VECTOR_BYTES, rest = cpu_max(count - VECTOR_BYTES, 0);
    if (packing == PACKING_F6) {
        return (code_pair){
            {read_f6(row + first / 4 * 3, count), read_f6(row + second / 4 * 3, rest)}};
    }
    return (code_pair){{vu8_load_first(row + first, count) ^ reader->flip,
                        vu8_load_first(row + second, rest) ^ reader->flip}};
}

/* The words of a and b, laid end to end, sorted into the even ones and the odd ones. */
CPU_INLINE code_pair deal_words(vu8 a, vu8 b)
{
    return (code_pair){
        {(vu8)even_lanes(false, (vi32)a, (vi32)b), (vu8)odd_words((vi32)a, (vi32)b)}};
}

/* The step that starts at element `first`, a multiple of 8, when the row has `count` more. Those
 * after them are some valid codes. */
CPU_INLINE code_pair read_codes(int32_t packing, const code_reader *reader, const uint8_t *row,
                                int64_t first, int64_t count)
{
    if (packing_is_in_quads(packing)) {
        const code_pair in_order = read_in_order(packing, reader, row, first, count);
        return deal_words(in_order.part[0], in_order.part[1]);
    }
    code_pair codes = {{{0}}};
    if (packing == PACKING_TABLE || packing & 4) {
        codes = split_fours(packing, reader, vu8_load_first(row + (first >> 1), (count + 1) >> 1));
    }
    if (packing == PACKING_TABLE) {
        return codes;
    }
    if (packing & 2) {
        add_twos(&codes, row + reader->twos_at + (first >> 2), count, packing & 4);
    }
    if (packing & 1) {
        add_ones(&codes, row + reader->ones_at + (first >> 3), count, packing & 6);
    }
    return codes;
}

/* A step with the widened scales that it needs. */
typedef struct code_step {
    code_pair codes;
    vu8 centre;
    const float *scales, *offsets; /* of its first granule; a vector may be read from there */
    vi32 granules;                 /* of the lanes, from that one on */
} code_step;

CPU_INLINE vi32 granule_of_lanes(int64_t granule)
{
    return vi32_iota() >> (granule == 32 ? 2 : 1);
}

CPU_INLINE vf32 spread_over_lanes(const float *values, vi32 granules)
{
#if VECTOR_BYTES == 64
    return (vf32)permute_words((vi32)_mm512_castps256_ps512(_mm256_loadu_ps(values)), granules);
#else
    return (vf32)permute_words((vi32)vf32_load(values), granules);
#endif
}

CPU_INLINE vf32 step_scales(const code_step *step)
{
    return spread_over_lanes(step->scales, step->granules);
}

#endif
