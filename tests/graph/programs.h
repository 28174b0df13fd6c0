/* Graphs and programs for tests, on top of the core's fixture. */
#ifndef TESTS_PROGRAMS_H
#define TESTS_PROGRAMS_H

#include "core/remote/fixture.h"

/* These are released when the test ends. The second compiles with tn_compile_flag bits, and gives
 * NULL if that fails. */
tn_graph *graph_on(tn_device *device);
tn_program *try_compile(tn_graph *graph, uint32_t flags);

/* Makes `result` the next output, and compiles. */
tn_program *program_of(tn_graph *graph, const tn_tensor *result);

/* An input with the shape and the dtype of a tensor. */
tn_tensor *input_like(tn_graph *graph, const tn_tensor *model);

/* The first output of a run, or NULL. */
tn_tensor *run_on(tn_program *program, const tn_tensor *const *inputs, int32_t count);
#define NO_INPUTS NULL, 0

tn_program_info info_of(const tn_program *program);

/* How often the program's listing has this text. */
int count_in_listing(const tn_program *program, const char *text);

/* Standard normal values. */
tn_tensor *noise(tn_device *device, tn_dtype dtype, tn_shape shape, uint64_t seed);

/* The same shape and dtype, NaN in the same places, and elsewhere |a - b| <= bound * (1 + |b|). */
#define assert_close(a, b, bound) expect_close(a, b, bound, __FILE__, __LINE__)
void expect_close(const tn_tensor *a, const tn_tensor *b, double bound, const char *file, int line);

/* Releases the graphs and the programs so far, as must happen before fixture_open. */
void programs_release(void);

int programs_tear_down(void **state);
#define GRAPH_TEST(name) cmocka_unit_test_setup_teardown(name, fixture_set_up, programs_tear_down)

#endif
