/* From a row of GGUF blocks to the values and scales of its scheme. libtenon-onnx shares this. */
#ifndef IO_GGUF_ROWS_H
#define IO_GGUF_ROWS_H

#include "types.h"

/* `length` counts elements, and is a multiple of the block's. */
void gguf_convert_row(const gguf_type *type, const uint8_t *blocks, int64_t length, uint8_t *values,
                      uint8_t *scales);

/* The bits of the planes that come before the one of this width. */
int gguf_bits_before(const gguf_type *type, int width);

#endif
