#include "fixtures.h"

tn_runtime *open_config(const char *text)
{
    start_log();
    tn_runtime *runtime = sandbox_runtime("%s", text);
    require(runtime);
    return runtime;
}

const mock_counts *counts_of_mock(void)
{
    tn_runtime *runtime = open_config(ALONE MOCK("m"));
    const mock_counts *counts =
        tn_backend_extension(tn_runtime_backend(runtime, "m"), "mock.counts");
    require(counts);
    tn_runtime_release(runtime);
    return counts;
}
