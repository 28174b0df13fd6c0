/* The types of a GGUF file's tensors. A block type stores a row as blocks, each of which has the
 * codes and the scales of some elements. */
#ifndef IO_GGUF_TYPES_H
#define IO_GGUF_TYPES_H

#include <tenon/quantize.h>

/* Gives one byte for each of a block's codes, in the order of its elements, and the block's scales
 * as its scheme stores them. */
typedef void gguf_unpacker(const uint8_t *restrict block, uint8_t *restrict codes,
                           uint8_t *restrict scales);

typedef struct gguf_type {
    const char *name;
    int32_t elements, bytes; /* of a block; 0 if that is not known */
    tn_dtype dtype;          /* TN_DTYPE_NONE if Tenon does not read the type */

    /* The rest is for TN_QFLOAT. */
    tn_scheme scheme;
    int32_t bits, block;
    tn_dtype scale_dtype;
    int32_t scale_bytes; /* that `unpack` gives */
    gguf_unpacker *unpack;
} gguf_type;

/* NULL for a number that has no name. */
const gguf_type *gguf_type_of(uint32_t number);

#endif
