/* Widens a step of codes to floats without moving them out of their lanes. */
#ifndef CPU_QUANTIZED_VALUES_H
#define CPU_QUANTIZED_VALUES_H

#include "codes.h"

/* A step has a vector of floats for each byte of a lane, of each part of a code_pair. */
enum { STEP_VECTORS = 8 };

typedef enum value_kind {
    OF_LEVELS,   /* which lack their scale and value_unit */
    OF_ELEMENTS, /* for a scheme with offsets, whose terms could cancel */
    OF_F8        /* which lack their scale, and are never NaN: see with_nan_of */
} value_kind;

/* Calls the function with the packing and the kind first, both as constants. It leaves out the
 * kinds that the packing does not have. */
#define WITH_CONSTANT_KIND(packing, kind, function, ...)                                           \
    ((packing) == 8 && (kind) == OF_F8         ? function(packing, OF_F8, __VA_ARGS__)             \
     : (packing) <= 8 && (kind) == OF_ELEMENTS ? function(packing, OF_ELEMENTS, __VA_ARGS__)       \
                                               : function(packing, OF_LEVELS, __VA_ARGS__))

static inline value_kind value_kind_of(const quantized *q)
{
    return q->scheme == TN_SCHEME_MXFP8    ? OF_F8
           : scheme_has_offsets(q->scheme) ? OF_ELEMENTS
                                           : OF_LEVELS;
}

/* A level is read as the top byte of an int. */
CPU_INLINE float value_unit(value_kind kind)
{
    return kind == OF_LEVELS ? 0x1p-24F : 1;
}

/* Where an element of a row is among the floats of its steps. */
CPU_INLINE int64_t place_of_element(bool in_quads, int64_t element)
{
    const int64_t in_lane = element & 7, in_step = element & (CODE_STEP - 1);
    const int64_t vector = in_quads ? in_lane : (in_lane & 1) * 4 + (in_lane >> 1);
    return element - in_step + vector * VF32_LANES + (in_step >> 3);
}

/* Byte `from` of each lane becomes its byte `to`, among zeros. */
CPU_INLINE vi32 move_byte(vu8 bytes, int from, int to)
{
#if VECTOR_BYTES > 16 || defined(VECTOR_NEON)
    const vu32 others = ~((vu32){0} + (0xffU << 8 * to)); /* such an index gives 0 */
    return (vi32)vu8_look_up(bytes, (vu8)((vu32)(vi32_iota() % 4 * 4 + from) << 8 * to | others));
#else
    return (vi32)(((vu32)bytes >> 8 * from & 0xff) << 8 * to);
#endif
}

/* For a level or an f8 that is the top byte of its lane. The bits of an f8e4m3 are those of an f32
 * that is 2^120 times smaller. */
CPU_INLINE vf32 value_on_top(value_kind kind, vi32 lanes)
{
    return kind == OF_F8 ? (vf32)((vu32)(lanes >> 4) & 0x87f00000) * 0x1p120F
                         : __builtin_convertvector(lanes, vf32);
}

CPU_INLINE vf32 step_values(value_kind kind, const code_step *step, int vector)
{
    const vu8 codes = step->codes.part[vector / 4];
    if (kind == OF_ELEMENTS) {
        return __builtin_convertvector(move_byte(codes, vector % 4, 0), vf32) * step_scales(step) +
               spread_over_lanes(step->offsets, step->granules);
    }
    return value_on_top(kind, move_byte(codes - step->centre, vector % 4, 3));
}

/* Makes NaN of the lanes in which the step has one. */
CPU_INLINE vf32 with_nan_of(value_kind kind, const code_step *step, vf32 sums)
{
    const code_pair codes = step->codes;
    const vi32 bytes = (vi32)(((codes.part[0] | 0x80) == 0xff) | ((codes.part[1] | 0x80) == 0xff));
    return kind == OF_F8 ? (vf32)((vi32)sums | (bytes != 0)) : sums;
}

#endif
