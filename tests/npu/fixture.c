#include "npu/fixture.h"

#include <stdio.h>

tn_device *npu;
npu_state *counted;

static tn_graph_backend *table, original;

int npu_tear_down(void **state)
{
    programs_release();
    long broken_promises = counted ? counted->broken_promises : 0;
    counted = NULL;
    npu = NULL;
    start_log();
    fixture_tear_down(state);
    if (table) {
        *table = original;
    }
    assert_int_equal(broken_promises, 0);
    assert_null(strstr(logged(), "broke a promise"));
    return 0;
}

tn_graph_backend *npu_load(const char *tenon_lines, const char *npu_lines)
{
    char top[1024];
    char section[1024];
    snprintf(top, sizeof top, "%s\n%s", tenon_lines,
             strstr(tenon_lines, "compile_cache =") ? "" : "compile_cache = none");
    snprintf(section, sizeof section,
             "[backend.npu]\nlibrary = " BUILD_DIR "/tests/libtenon-npu.so\n"
             "dtypes = all\nlaunch_us = 0\ncompile_us = 0\n%s",
             npu_lines);
    npu_tear_down(NULL);
    fixture_open(top, section);
    tn_backend *backend = tn_runtime_backend(runtime, "npu");
    counted = (npu_state *)tn_backend_extension(backend, "npu.state");
    table = (tn_graph_backend *)tn_backend_extension(backend, "npu.table");
    require(counted && table);
    original = *table;
    return table;
}

void npu_open(const char *tenon_lines, const char *npu_lines)
{
    npu_load(tenon_lines, npu_lines);
    require(npu = tn_runtime_device(runtime, "npu"));
}

int npu_set_up(void **state)
{
    (void)state;
    npu_open("fallback = allow", "");
    return 0;
}
