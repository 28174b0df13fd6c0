/* A runtime in which the unruly plugin is isolated, beside the CPU. */
#ifndef TESTS_ISOLATE_FIXTURE_H
#define TESTS_ISOLATE_FIXTURE_H

#include "support/expect.h"
#include "support/leftovers.h"
#include "support/sandbox.h"
#include "support/settings.h"

#include <sys/types.h>

#define UNRULY_SECTION "[backend.unruly]\nlibrary = " BUILD_DIR "/tests/libtenon-unruly.so\n"

extern tn_runtime *runtime;
extern tn_device *device; /* unruly:0, or NULL if that does not open */

/* Starts afresh, with these lines in [tenon] and after the unruly one's header. The former may
 * name other backends to isolate. */
void start(const char *tenon_lines, const char *format, ...) TN_PRINTF(2);

/* Releases the runtime and all that was made since `start`. It suits cmocka as a tear-down. */
int finish(void **state);

#define ISOLATED_TEST(name) cmocka_unit_test_teardown(name, finish)

/* The f32 vector 1, 2, 3, 4. */
tn_tensor *four_on(tn_device *where);

/* Element 0, or NaN on failure. */
double first_of(const tn_tensor *tensor);

/* A program of one input like that. */
tn_program *program_of(tn_device *where, tn_tensor *(*function)(const tn_tensor *x));
tn_tensor *run_on(tn_program *program, const tn_tensor *input);

pid_t helper_of(const tn_device *where);

/* Whether it runs or is stopped, and so is no zombie. */
bool is_alive(pid_t process);
bool ends_within(pid_t process, double seconds);

double seconds_now(void);

#endif
