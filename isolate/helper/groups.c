#include "isolate/helper/groups.h"
#include "isolate/wire/subgraphs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct held_group {
    callable callable;
    compiled_group compiled;
    bool writes[];
} held_group;

static const tn_subgraph *take_subgraph(task *asked, arena *memory)
{
    const tn_subgraph *graph = get_subgraph(&asked->words, memory);
    if (graph && !reader_is_done(&asked->words)) {
        give_up();
    }
    return graph;
}

static tn_status claim(task *asked, tn_device *device, arena *memory)
{
    const tn_subgraph *offer = take_subgraph(asked, memory);
    size_t bytes = offer ? (size_t)offer->node_count * sizeof(int32_t) : 0;
    grouping groups = {.group_of = offer ? core->arena_zeroed(memory, bytes + 1) : NULL};
    if (!groups.group_of) {
        return failed();
    }
    memset(groups.group_of, NO_GROUP, bytes);
    TRY(core->claims_collect(device, offer, &groups));
    put_bytes(asked->reply, groups.group_of, bytes);
    return TN_OK;
}

tn_status serve_claim(task *asked, tn_device *device)
{
    arena memory = {0};
    tn_status status = claim(asked, device, &memory);
    core->arena_free(&memory);
    return status;
}

/* "relu", or "a group of linear, add, relu". Each op is named once, for as long as there is room.
 */
static void name_group(char *text, const tn_subgraph *group)
{
    static const char more[] = ", ...";
    size_t used =
        (size_t)snprintf(text, LABEL_BYTES, "%s%s", group->node_count > 1 ? "a group of " : "",
                         group->nodes[0]->name);
    bool is_named[TN_OP_COUNT] = {0};
    is_named[group->nodes[0]->op] = true;
    for (int32_t i = 1; i < group->node_count; i++) {
        const tn_node *node = group->nodes[i];
        if (node->op && is_named[node->op]) {
            continue;
        }
        if (used + strlen(node->name) + 2 + sizeof more > LABEL_BYTES) {
            memcpy(text + used, more, sizeof more);
            return;
        }
        is_named[node->op] = true;
        used += (size_t)snprintf(text + used, LABEL_BYTES - used, ", %s", node->name);
    }
}

static tn_status compile(task *asked, tn_device *device, arena *memory)
{
    bool use_cache = get_bool(&asked->words);
    const tn_subgraph *group = take_subgraph(asked, memory);
    held_group *held = group ? calloc(1, sizeof *held + (size_t)group->input_count) : NULL;
    if (!held) {
        return out_of_memory();
    }
    name_group(held->callable.label.text, group);
    note_call(held->callable.label.text);
    tn_status status = core->group_compile(device, group, use_cache, &held->compiled);
    if (status != TN_OK) {
        free(held);
        return status;
    }
    for (int32_t i = 0; i < group->input_count; i++) {
        held->writes[i] = group->values[i]->in_place;
    }
    held->callable.writes = held->writes;
    held->callable.kernel =
        (kernel){.function = device->hardware->graphs.table.run, .data = held->compiled.handle};
    put_pointer(asked->reply, held);
    put_word(asked->reply, held->compiled.from_cache);
    return TN_OK;
}

tn_status serve_compile(task *asked, tn_device *device)
{
    arena memory = {0};
    tn_status status = compile(asked, device, &memory);
    core->arena_free(&memory);
    return status;
}

tn_status serve_drop_group(task *asked, tn_device *device)
{
    held_group *held = get_pointer(&asked->words);
    core->group_release(device, &held->compiled);
    free(held);
    return TN_OK;
}
