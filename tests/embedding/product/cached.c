/* Compiles a graph for the backend that is linked with it, and prints how many of its groups came
 * from the compile cache. */
#include <stdio.h>
#include <tenon/plugin.h>
#include <tenon/tenon.h>

int main(void)
{
    const tn_linked_backend acme = {sizeof acme, "acme", tn_plugin_entry, NULL};
    const tn_runtime_options options = {
        .size = sizeof options, .sealed = true, .config_text = "[tenon]\ncompile_cache = cache"};
    tn_runtime *runtime =
        tn_register_backend(&acme) == TN_OK ? tn_runtime_open_options(&options) : NULL;
    tn_graph *graph = tn_graph_new(tn_runtime_device(runtime, "acme"));
    tn_tensor *x = tn_graph_input(graph, TN_SHAPE(4), TN_F32);
    tn_program_info info = {.size = sizeof info};
    if (tn_graph_output(graph, tn_mul(tn_add(x, x), x)) != TN_OK ||
        tn_program_describe(tn_graph_compile(graph, NULL), &info) != TN_OK) {
        return puts(tn_last_error());
    }
    printf("%d of %d\n", info.cached_groups, info.groups);
}
