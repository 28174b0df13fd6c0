/* Folders of drop-ins that the program names. Those that one test adds stay for the next. */
#include "fixtures.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static int32_t count_folders(void)
{
    tn_runtime *runtime = OPEN(.sealed = true);
    int32_t count = 0;
    while (runtime && tn_runtime_drop_in_folder(runtime, count)) {
        count++;
    }
    tn_runtime_release(runtime);
    return count;
}

TEST(what_is_no_folder_is_refused)
{
    assert_fails(tn_add_drop_in_folder(NULL), TN_ERR_INVALID_ARGUMENT, "got NULL");
    assert_fails(tn_add_drop_in_folder(""), TN_ERR_INVALID_ARGUMENT, "empty");
    const char *absent = sandbox_path("absent");
    assert_fails(tn_add_drop_in_folder(absent), TN_ERR_CONFIG, "absent: cannot read");
    assert_fails(tn_add_drop_in_folder(sandbox_printf("a.ini", ";")), TN_ERR_CONFIG, "got a file");
    assert_refused(OPEN(.drop_in_folders = &absent, .drop_in_folder_count = 1), TN_ERR_CONFIG,
                   "absent: cannot read");
    assert_int_equal(count_folders(), 0);
}

TEST(an_added_folder_serves_the_runtimes_that_open_later)
{
    sandbox_printf("added/small.ini", SHARED_SECTION("small") "priority = 1");
    tn_runtime *earlier = tn_runtime_open(NULL);
    require(earlier && chdir(sandbox_path("")) == 0);
    assert_ok(tn_add_drop_in_folder("added/"));
    assert_ok(tn_add_drop_in_folder(sandbox_path("added")));
    require(chdir("/") == 0);
    assert_int_equal(count_folders(), 1);
    assert_refused(tn_runtime_backend(earlier, "small"), TN_ERR_CONFIG, "no backend 'small'");
    tn_runtime_release(earlier);
    for (int sealed = 0; sealed < 2; sealed++) {
        tn_runtime *later = OPEN(.sealed = sealed);
        assert_string_equal(model_of(later, "small"), sealed ? "sealed" : "open");
        tn_runtime_release(later);
    }
}

static int32_t priority_of_small(tn_runtime *runtime)
{
    require(runtime);
    int32_t priority = find_record(runtime, "small").priority;
    tn_runtime_release(runtime);
    return priority;
}

TEST(a_runtimes_own_folder_comes_after_those_and_before_the_users)
{
    sandbox_printf("own/small.ini", "[backend.small]\npriority = 2");
    sandbox_printf("users/small.ini", "[backend.small]\npriority = 3");
    const char *own = sandbox_path("own");
    tn_runtime_options options = {sizeof options, .drop_in_folders = &own,
                                  .drop_in_folder_count = 1};
    assert_int_equal(priority_of_small(tn_runtime_open_options(&options)), 2);
    assert_int_equal(priority_of_small(tn_runtime_open(NULL)), 1);
    require(setenv("TENON_BACKENDS_PATH", sandbox_path("users"), 1) == 0);
    assert_int_equal(priority_of_small(tn_runtime_open_options(&options)), 3);
    options.sealed = true;
    assert_int_equal(priority_of_small(tn_runtime_open_options(&options)), 2);
    require(unsetenv("TENON_BACKENDS_PATH") == 0);
}

enum { FOLDERS = 40, THREADS = 4 };
static const char *many[FOLDERS];
static atomic_int failures;

static void *add_all(void *unused)
{
    for (int i = 0; i < FOLDERS; i++) {
        failures += tn_add_drop_in_folder(many[i]) != TN_OK || count_folders() < i + 2;
    }
    return unused;
}

TEST(threads_and_children_add_each_folder_once)
{
    for (int i = 0; i < FOLDERS; i++) {
        char name[32];
        snprintf(name, sizeof name, "many/%d/", i);
        many[i] = sandbox_path(name);
    }
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        require(pthread_create(&threads[i], NULL, add_all, NULL) == 0);
    }
    /* A sanitizer's allocator may be locked in the child of a busy process. */
#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__
    const bool forks = false;
#else
    const bool forks = true;
#endif
    pid_t child = forks ? fork() : -1;
    if (child == 0) {
        add_all(NULL);
        _exit(failures || count_folders() != FOLDERS + 1);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    int status = 0;
    require(!forks || waitpid(child, &status, 0) == child);
    assert_int_equal(status, 0);
    assert_int_equal(failures, 0);
    assert_int_equal(count_folders(), FOLDERS + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_no_folder_is_refused),
        cmocka_unit_test(an_added_folder_serves_the_runtimes_that_open_later),
        cmocka_unit_test(a_runtimes_own_folder_comes_after_those_and_before_the_users),
        cmocka_unit_test(threads_and_children_add_each_folder_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
