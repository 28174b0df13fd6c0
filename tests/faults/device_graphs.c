/* Failures while a program is captured and replayed. This needs a process of its own, since its
 * plugin wraps the CPU's, which can have only one wrapper. */
#include "programs.h"

TEST(device_graphs)
{
    sweep("small, captured", FAULTY("capturing") "threads = 1", "capturing", small_program,
          .reaches = "capture replay ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(device_graphs)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
