/* The runtime, as the rest of the core sees it. */
#ifndef CORE_RUNTIME_H
#define CORE_RUNTIME_H

#include <tenon/log.h>
#include <tenon/runtime.h>

typedef enum fallback_policy { FALLBACK_ALLOW, FALLBACK_WARN, FALLBACK_ERROR } fallback_policy;

/* Takes one more reference as a program would. */
void runtime_add_user(tn_runtime *runtime);

/* Whether the program holds a sealed runtime. */
bool runtime_any_is_sealed(void);

tn_log_level runtime_log_level(const tn_runtime *runtime);
fallback_policy runtime_fallback(const tn_runtime *runtime);

/* The start of what a layer keeps for one runtime. */
typedef struct layer_state {
    void (*destroy)(struct layer_state *state);
} layer_state;

/* The state of the layer with that number, made on first use. NULL if `create` fails. */
layer_state *runtime_layer_state(tn_runtime *runtime, int32_t layer,
                                 layer_state *(*create)(tn_runtime *runtime));

/* The absolute path that a key of [tenon] gives, or NULL if it is unset. */
const char *runtime_path_setting(const tn_runtime *runtime, const char *key);

/* The config file that was read, or NULL: it tells two runtimes apart in a message. */
const char *runtime_config_path(const tn_runtime *runtime);

#endif
