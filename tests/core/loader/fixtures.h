/* Configs that hold the plugins of this folder, and nothing else. */
#ifndef TESTS_LOADER_FIXTURES_H
#define TESTS_LOADER_FIXTURES_H

#include "plugins/mock.h"
#include "support/expect.h"
#include "support/sandbox.h"
#include "support/settings.h"

#define PLUGIN(name) BUILD_DIR "/tests/libloader_" name ".so"

/* Each is two lines. A [tenon] key may follow ALONE. */
#define ALONE "[tenon]\ndiscover = false\n"
#define SECTION(name, plugin) "[backend." name "]\nlibrary = " PLUGIN(plugin) "\n"
#define MOCK(name) SECTION(name, "mock")

/* Opens a config that must be valid, and starts an empty log. */
tn_runtime *open_config(const char *text);

/* The counts of the mock plugin, which this loads. */
const mock_counts *counts_of_mock(void);

#endif
