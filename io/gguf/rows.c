#include "rows.h"

#include <string.h>

/* A batch of codes stays in the first-level cache. */
enum { BATCH_ELEMENTS = 2048 };

/* Packs `width` bits of each code, from bit `shift` on. The count is a multiple of 8. */
static void pack_plane(const uint8_t *restrict codes, size_t count, int width, int shift,
                       uint8_t *restrict out)
{
    if (width == 8) {
        memcpy(out, codes, count);
    }
    for (size_t i = 0; width == 4 && i < count / 2; i++) {
        uint16_t two = 0;
        memcpy(&two, codes + 2 * i, sizeof two);
        two &= 0x0f0f; /* a plane of 4 bits is always the first */
        out[i] = (uint8_t)(two | two >> 4);
    }
    for (size_t i = 0; width == 2 && i < count / 4; i++) {
        uint32_t four = 0;
        memcpy(&four, codes + 4 * i, sizeof four);
        four = four >> shift & 0x03030303;
        four |= four >> 6;
        out[i] = (uint8_t)(four | four >> 12);
    }
    for (size_t i = 0; width == 1 && i < count / 8; i++) {
        uint64_t eight = 0;
        memcpy(&eight, codes + 8 * i, sizeof eight);
        out[i] = (uint8_t)((eight >> shift & 0x0101010101010101U) * 0x0102040810204080U >> 56);
    }
}

int gguf_bits_before(const gguf_type *type, int width)
{
    return type->bits & -(2 * width);
}

void gguf_convert_row(const gguf_type *type, const uint8_t *blocks, int64_t length, uint8_t *values,
                      uint8_t *scales)
{
    uint8_t codes[BATCH_ELEMENTS];
    for (int64_t start = 0; start < length; start += BATCH_ELEMENTS) {
        int64_t count = 0;
        for (; count < BATCH_ELEMENTS && start + count < length; count += type->elements) {
            type->unpack(blocks, codes + count, scales);
            blocks += type->bytes;
            scales += type->scale_bytes;
        }
        for (int width = 8; width > 0; width /= 2) {
            int shift = gguf_bits_before(type, width);
            if (type->bits & width) {
                pack_plane(codes, (size_t)count, width, shift,
                           values + length / 8 * shift + start / 8 * width);
            }
        }
    }
}
