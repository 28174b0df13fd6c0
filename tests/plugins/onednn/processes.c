/* The oneDNN backend among a program's threads, forks and own use of OpenMP. */
#include "support/expect.h"
#include "support/sandbox.h"

#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIZE = 256 };

static tn_runtime *open_with(int threads)
{
    return sandbox_runtime("[tenon]\nfallback = error\n[backend.onednn]\nthreads = %d\n", threads);
}

/* Whether a product that is large enough to share comes out right. */
static bool multiplies(tn_runtime *runtime, int64_t rows)
{
    tn_scope *scope = tn_scope_begin();
    const tn_options *where = TN_OPTIONS(.device = tn_runtime_device(runtime, "onednn"));
    const tn_tensor *product =
        tn_matmul(tn_ones(TN_SHAPE(rows, SIZE), where), tn_ones(TN_SHAPE(SIZE, SIZE), where));
    tn_scalar least = {0};
    const bool is_right =
        tn_to_scalar(tn_min(product, TN_ALL_AXES, false), &least) == TN_OK && least.real == SIZE;
    return tn_scope_end(scope) == TN_OK && is_right;
}

static int thread_count(void)
{
    DIR *folder = opendir("/proc/self/task");
    require(folder);
    int count = 0;
    for (const struct dirent *each; (each = readdir(folder));) {
        count += each->d_name[0] != '.';
    }
    closedir(folder);
    return count;
}

/* It must come first, since OpenMP keeps its threads. */
TEST(the_key_sets_how_many_threads_start)
{
    for (int threads = 1; threads <= 3; threads += 2) {
        tn_runtime *runtime = open_with(threads);
        require(multiplies(runtime, SIZE));
        assert_int_equal(thread_count(), threads);
        tn_runtime_release(runtime);
    }
    tn_runtime *runtime = open_with(0);
    assert_refused(tn_runtime_device(runtime, "onednn"), TN_ERR_CONFIG, "threads");
    tn_runtime_release(runtime);
}

TEST(the_programs_own_count_of_threads_is_left_alone)
{
    tn_runtime *runtime = open_with(2);
    require(tn_runtime_device(runtime, "onednn"));
    void *openmp = dlopen("libgomp.so.1", RTLD_NOW | RTLD_NOLOAD);
    require(openmp);
    void *found[] = {dlsym(openmp, "omp_set_num_threads"), dlsym(openmp, "omp_get_max_threads")};
    void (*set_count)(int);
    int (*get_count)(void);
    memcpy((void *)&set_count, (void *)&found[0], sizeof set_count);
    memcpy((void *)&get_count, (void *)&found[1], sizeof get_count);
    set_count(7);
    require(multiplies(runtime, SIZE));
    assert_int_equal(get_count(), 7);
    dlclose(openmp);
    tn_runtime_release(runtime);
}

static void multiply_in_a_child(tn_runtime *runtime, int64_t rows)
{
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(!multiplies(runtime, rows));
    }
    int status = -1;
    require(waitpid(child, &status, 0) == child);
    assert_int_equal(status, 0);
}

TEST(a_forked_child_starts_threads_of_its_own)
{
    tn_runtime *runtime = open_with(2);
    require(multiplies(runtime, SIZE));
    multiply_in_a_child(runtime, SIZE);
    require(multiplies(runtime, SIZE));
    tn_runtime_release(runtime);
}

#ifndef __SANITIZE_ADDRESS__ /* whose own allocator may be locked in such a child */
static atomic_bool stopping;

static void *keep_compiling(void *runtime)
{
    bool is_right = true;
    for (int64_t rows = 0; !stopping; rows++) {
        is_right &= multiplies(runtime, 1 + rows % 2000);
    }
    return is_right ? runtime : NULL;
}

TEST(a_child_compiles_although_another_thread_was_at_it)
{
    tn_runtime *runtime = open_with(1);
    require(multiplies(runtime, 1));
    pthread_t thread;
    require(pthread_create(&thread, NULL, keep_compiling, runtime) == 0);
    for (int64_t i = 0; i < 20; i++) {
        multiply_in_a_child(runtime, 100 + i);
    }
    stopping = true;
    void *result = NULL;
    require(pthread_join(thread, &result) == 0 && result);
    tn_runtime_release(runtime);
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_key_sets_how_many_threads_start),
        cmocka_unit_test(the_programs_own_count_of_threads_is_left_alone),
        cmocka_unit_test(a_forked_child_starts_threads_of_its_own),
#ifndef __SANITIZE_ADDRESS__
        cmocka_unit_test(a_child_compiles_although_another_thread_was_at_it),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
