/* Failures while a graph is recorded, compiled and run, by each route that a node can take. */
#include "programs.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define FALLS_BACK "fallback = allow\n" FAULTY_CPU

TEST(kernels_and_fused_chains)
{
    sweep("rewritten, on cpu", FAULTY_CPU, "cpu", rewritten_program,
          .reaches = "allocate kernel claim compile run_group ");
}

TEST(gradients_and_state)
{
    sweep("training, on cpu", FAULTY_CPU, "cpu", training_program, .reaches = "kernel ");
}

TEST(groups)
{
    sweep("small, on npu", FALLS_BACK FAULTY_NPU "refuses = cumsum", "npu", small_program,
          .reaches = "allocate upload download sync claim compile run_group kernel ");
}

TEST(fallback)
{
    sweep("training, by fallback", FALLS_BACK FAULTY("quad"), "quad", training_program,
          .starts_host = true, .reaches = "upload download kernel ");
}

TEST(attachments_and_eager_groups)
{
    sweep("eager, on cpu", FAULTY_CPU, "cpu", eager_ops, .reaches = "allocate kernel ");
    sweep("eager, on npu", FAULTY_NPU, "npu", eager_ops, .reaches = "compile run_group ");
}

TEST(layers)
{
    char config[1024];
    snprintf(config, sizeof config, "layers = trace, verify\ntrace_file = %s\n%s",
             sandbox_path("trace.json"), FALLS_BACK FAULTY_NPU);
    sweep("eager, under layers", config, "npu", eager_ops, .reaches = "run_group ");
}

static const char *cache;

static void empty_cache(void)
{
    DIR *folder = opendir(cache);
    for (const struct dirent *entry = NULL; folder && (entry = readdir(folder));) {
        EXPECT(strchr(entry->d_name, '.') == strrchr(entry->d_name, '.') || *entry->d_name == '.');
        unlinkat(dirfd(folder), entry->d_name, 0);
    }
    if (folder) {
        closedir(folder);
    }
}

TEST(the_compile_cache)
{
    char config[1024];
    cache = sandbox_path("groups");
    snprintf(config, sizeof config, "compile_cache = %s\n%s", cache, FAULTY_NPU);
    sweep("eager, into the cache", config, "npu", eager_ops, empty_cache, .reaches = "save ");
    sweep("eager, from the cache", config, "npu", eager_ops, .reaches = "load ");
}

/* An argument is a pattern for the tests that are to run. */
int main(int count, char **words)
{
    cmocka_set_test_filter(count > 1 ? words[1] : "*");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_and_fused_chains),
        cmocka_unit_test(gradients_and_state),
        cmocka_unit_test(groups),
        cmocka_unit_test(fallback),
        cmocka_unit_test(attachments_and_eager_groups),
        cmocka_unit_test(layers),
        cmocka_unit_test(the_compile_cache),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
