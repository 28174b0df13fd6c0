/* The fixture of programs, with the NPU as one more backend. */
#ifndef TESTS_NPU_FIXTURE_H
#define TESTS_NPU_FIXTURE_H

#include "graph/programs.h"
#include "npu/npu.h"

extern tn_device *npu;
extern npu_state *counted;

/* Starts afresh, with these lines in the [tenon] section and after the NPU's header. The NPU has no
 * delays, and the compile cache is off unless the lines turn it on. */
void npu_open(const char *tenon_lines, const char *npu_lines);

/* The same without opening the device. Gives the library's table, which stays as the test changes
 * it until the next start. */
tn_graph_backend *npu_load(const char *tenon_lines, const char *npu_lines);

/* Closing fails if the core broke a promise, as it does by not releasing a group. */
int npu_set_up(void **state);
int npu_tear_down(void **state);

#define NPU_TEST(name) cmocka_unit_test_setup_teardown(name, npu_set_up, npu_tear_down)

#endif
