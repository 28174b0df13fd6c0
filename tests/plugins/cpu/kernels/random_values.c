/* uniform and normal, from Philox's published answers up. */
#include <math.h>

#define CPU_ISA baseline
#include "kernels/random/philox.h"
#include "samples.h"

#define SEED 0x299f31d0a4093822
#define COUNT 20001

static uint64_t word_of(int64_t block, int64_t word)
{
    const philox_blocks counter = {{(uint64_t)block + (philox_words){0}}};
    return philox(counter, SEED).word[word][0] & UINT32_MAX;
}

static double uniform_at(int64_t i, int bits)
{
    if (bits == 53) {
        const uint64_t pair = word_of(i / 2, i % 2 * 2) | word_of(i / 2, i % 2 * 2 + 1) << 32;
        return ldexp((double)(pair >> 11), -53);
    }
    return ldexp((double)(word_of(i / 4, i % 4) >> (32 - bits)), -bits);
}

/* The three vectors for Philox4x32-10 in the Random123 distribution. */
TEST(philox_gives_the_published_answers)
{
    const struct {
        uint32_t counter[4];
        uint64_t key;
        uint32_t answer[4];
    } cases[] = {
        {{0, 0, 0, 0}, 0, {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
        {{~0U, ~0U, ~0U, ~0U}, UINT64_MAX, {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
        {{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344},
         SEED,
         {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        philox_blocks blocks;
        for (int word = 0; word < 4; word++) {
            blocks.word[word] = cases[i].counter[word] + (philox_words){0};
        }
        blocks = philox(blocks, cases[i].key);
        for (int word = 0; word < 4; word++) {
            assert_int_equal(blocks.word[word][1] & UINT32_MAX, cases[i].answer[word]);
        }
    }
}

TEST(uniform_values_are_the_top_bits_of_their_words)
{
    const int bits[] = {24, 53, 11, 8};
    for (int d = 0; d < FLOAT_DTYPES; d++) {
        double *expected = new_zeros(COUNT);
        for (int64_t i = 0; i < COUNT; i++) {
            expected[i] = uniform_at(i, bits[d]);
        }
        const tn_options *options = TN_OPTIONS(.dtype = numeric_dtypes[d]);
        assert_memory_equal(values_of(tn_uniform(TN_SHAPE(COUNT), SEED, options)), expected,
                            COUNT * sizeof(double));
        assert_values(tn_uniform(TN_SHAPE(3), SEED, options), expected, 0);
    }
}

TEST(normal_values_are_box_muller_on_pairs)
{
    for (int d = 0; d < 2; d++) {
        const int bits = d == 0 ? 24 : 53;
        double *expected = new_zeros(COUNT + 1);
        for (int64_t i = 0; i < COUNT; i += 2) {
            const double radius = sqrt(-2 * log(1 - uniform_at(i, bits)));
            expected[i] = radius * cos(2 * M_PI * uniform_at(i + 1, bits));
            expected[i + 1] = radius * sin(2 * M_PI * uniform_at(i + 1, bits));
        }
        assert_values(tn_normal(TN_SHAPE(COUNT), SEED, TN_OPTIONS(.dtype = numeric_dtypes[d])),
                      expected, d == 0 ? 1e-6 : 1e-14);
    }
    const double *wide = values_of(tn_normal(TN_SHAPE(COUNT), SEED, NULL));
    assert_values(tn_normal(TN_SHAPE(COUNT), SEED, TN_OPTIONS(.dtype = TN_F16)), wide, 0);
    assert_values(tn_normal(TN_SHAPE(COUNT), SEED, TN_OPTIONS(.dtype = TN_BF16)), wide, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(philox_gives_the_published_answers),
        SAMPLE_TEST(uniform_values_are_the_top_bits_of_their_words),
        SAMPLE_TEST(normal_values_are_box_muller_on_pairs),
    };
    return RUN_ON_EACH_ISA(tests);
}
