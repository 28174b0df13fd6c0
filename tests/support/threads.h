/* Running a function on several threads that start at the same moment. */
#ifndef TESTS_THREADS_H
#define TESTS_THREADS_H

#include <stdbool.h>

/* It gives false if something went wrong. It must not use cmocka's assertions, which jump. */
typedef bool (*thread_work)(int number, void *context);

/* Calls `work` on threads that are numbered from 0, and waits for them. The test fails, with the
 * last error of that thread, if any of the calls gives false. */
#define assert_on_threads(count, work, context)                                                    \
    expect_on_threads(count, work, context, __FILE__, __LINE__)
void expect_on_threads(int count, thread_work work, void *context, const char *file, int line);

#endif
