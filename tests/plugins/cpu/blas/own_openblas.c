/* A program that uses OpenBLAS itself. */
#include <dlfcn.h>

#include "large_product.h"

TEST(the_programs_openblas_and_environment_stay_as_they_were)
{
    void *library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_GLOBAL);
    require(library != NULL);
    void (*set_threads)(int) = NULL;
    int (*get_threads)(void) = NULL;
    *(void **)&set_threads = dlsym(library, "openblas_set_num_threads");
    *(void **)&get_threads = dlsym(library, "openblas_get_num_threads");
    require(set_threads && get_threads);
    set_threads(5);

    /* A family that the plugin leaves out, and so must not take from the environment. */
    require(setenv("OPENBLAS_CORETYPE", "Atom", 1) == 0 && unsetenv("OPENBLAS_NUM_THREADS") == 0);
    tn_runtime *runtime = open_threads(2);
    require(multiplies_exactly(runtime, 3));
    tn_runtime_release(runtime);

    assert_int_equal(get_threads(), 5);
    assert_null(getenv("OPENBLAS_NUM_THREADS"));
    assert_string_equal(getenv("OPENBLAS_CORETYPE"), "Atom");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_programs_openblas_and_environment_stay_as_they_were),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
