/* Uniform values from a seed in a tensor, with the bits that every backend gives. */
#include "ops/ops.h"

#include <math.h>

/* One word of the stream of Philox4x32-10. */
static uint32_t random_word(uint64_t seed, uint64_t index)
{
    uint32_t words[4] = {(uint32_t)(index / 4), (uint32_t)(index / 4 >> 32)};
    for (uint32_t round = 0; round < 10; round++) {
        uint64_t first = words[0] * UINT64_C(0xd2511f53);
        uint64_t second = words[2] * UINT64_C(0xcd9e8d57);
        words[0] = (uint32_t)(second >> 32) ^ words[1] ^ ((uint32_t)seed + round * 0x9e3779b9);
        words[2] =
            (uint32_t)(first >> 32) ^ words[3] ^ ((uint32_t)(seed >> 32) + round * 0xbb67ae85);
        words[1] = (uint32_t)second;
        words[3] = (uint32_t)first;
    }
    return words[index % 4];
}

bool uniform_fits(const operation *self)
{
    return self->in[0].dtype == TN_I64 && self->in[0].count == 1 && self->out->dtype == self->dtype;
}

tn_status uniform_run(const operation *self)
{
    uint64_t seed = (uint64_t)array_int(&self->in[0], 0);
    int bits = array_significant_bits(self->out);
    for (int64_t i = 0; i < self->out->count; i++) {
        array_put(self->out, i, ldexp(random_word(seed, (uint64_t)i) >> (32 - bits), -bits));
    }
    return TN_OK;
}
