/* What the tests of this folder share. */
#ifndef TESTS_EMBEDDING_FIXTURES_H
#define TESTS_EMBEDDING_FIXTURES_H

#include "support/expect.h"
#include "support/sandbox.h"
#include "support/settings.h"

#define OPEN(...)                                                                                  \
    tn_runtime_open_options(&(tn_runtime_options){.size = sizeof(tn_runtime_options), __VA_ARGS__})

#define SHARED_SECTION(name) "[backend." name "]\nlibrary = " SHARED_PLUGIN "\n"

static inline const char *model_of(tn_runtime *runtime, const char *name)
{
    tn_device_info info = {.size = sizeof info};
    assert_ok(tn_device_describe(tn_runtime_device(runtime, name), &info));
    return info.model;
}

#endif
