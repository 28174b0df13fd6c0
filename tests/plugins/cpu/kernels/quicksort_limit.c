/* The sort that takes over once a range has used up its splits, which no ordinary keys reach. */
#define CPU_ISA baseline
#include "kernels/order/quicksort.c" /* NOLINT(bugprone-suspicious-include) */

#include "support/expect.h"

#define COUNT 1009 /* a prime, so that multiples of 400 visit every remainder */

TEST(keys_are_sorted_when_the_splits_run_out)
{
    for (int round = 0; round < 6; round++) {
        const bool wide = round % 2;
        int64_t keys[COUNT], spare[COUNT];
        for (int32_t i = 0; i < COUNT; i++) {
            const int64_t key = i * 400 % COUNT - 500;
            memcpy((char *)keys + i * key_size(wide), &key, (size_t)key_size(wide));
        }
        const range all = {(char *)keys, (char *)spare, COUNT * key_size(wide)};
        sort_range(&(sorter){wide, all.keys, all.keys + all.bytes, all.keys}, all, round / 2);
        for (int64_t i = 0; i < COUNT; i++) {
            assert_int_equal(key_at(keys, i, wide), i - 500);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(keys_are_sorted_when_the_splits_run_out)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
