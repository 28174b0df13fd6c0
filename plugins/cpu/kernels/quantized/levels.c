#include "codes.h"

_Static_assert(LEVELS_STEP % CODE_STEP == 0, "a caller leaves room for whole steps");

CPU_INLINE void unpack_step(int32_t packing, int8_t *to, const code_reader *reader,
                            const uint8_t *row, int64_t first, int64_t count, vu8 shift)
{
    const bool in_quads = packing_is_in_quads(packing);
    const code_pair codes = in_quads ? read_in_order(packing, reader, row, first, count)
                                     : read_codes(packing, reader, row, first, count);
#pragma GCC unroll 2
    for (int half = 0; half < 2; half++) {
        const vu8 bytes =
            in_quads ? codes.part[half] : vu8_interleave(codes.part[0], codes.part[1], half);
        vu8_store(to + (int64_t)half * VECTOR_BYTES, bytes + shift);
    }
}

CPU_INLINE void unpack_rows(int32_t packing, int8_t *to, int64_t stride, const quantized *q,
                            code_reader reader, row_span span, vu8 shift)
{
    const int64_t row_bytes = q->row_bytes;
    const uint8_t *row = q->bytes + span.row * row_bytes;
    for (; span.rows > 0; span.rows--, row += row_bytes, to += stride) {
        int64_t done = 0;
        for (; done + CODE_STEP <= span.count; done += CODE_STEP) {
            unpack_step(packing, to + done, &reader, row, span.first + done, CODE_STEP, shift);
        }
        if (done < span.count) {
            unpack_step(packing, to + done, &reader, row, span.first + done, span.count - done,
                        shift);
        }
    }
}

void levels_unpack(int8_t *to, int64_t stride, const quantized *q, row_span span, int32_t lift)
{
    const code_reader reader = code_reader_of(q);
    WITH_CONSTANT_PACKING(reader.packing, unpack_rows, to, stride, q, reader, span,
                          vu8_splat(lift - level_centre(q)));
}
