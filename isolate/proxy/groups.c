#include "isolate/proxy/groups.h"
#include "isolate/wire/subgraphs.h"

#include <stdlib.h>

/* Claims each group's nodes, in their order. `next` and `first` have room for each node. */
static tn_status claim_groups(const tn_subgraph *offer, int32_t *group_of, int32_t *first,
                              int32_t *next)
{
    memset(first, NO_GROUP, (size_t)offer->node_count * sizeof *first);
    for (int32_t node = offer->node_count - 1; node >= 0; node--) {
        if (group_of[node] != NO_GROUP) {
            next[node] = first[group_of[node]];
            first[group_of[node]] = node;
        }
    }
    int32_t *members = group_of;
    for (int32_t group = 0; group < offer->node_count; group++) {
        int32_t count = 0;
        for (int32_t node = first[group]; node != NO_GROUP; node = next[node]) {
            members[count++] = node;
        }
        TRY(count > 0 ? core->host_services->graphs->claim(offer, members, count) : TN_OK);
    }
    return TN_OK;
}

static tn_status ask_for_claims(remote_device *on, const tn_subgraph *offer, int32_t *group_of)
{
    put_subgraph(remote_begin(on, REQUEST_CLAIM), offer);
    reader reply;
    tn_status status = channel_call(on->channel, &reply);
    if (status == TN_OK && !parse_claims(&reply, group_of, offer->node_count)) {
        status = channel_reject(on->channel);
    }
    return channel_end(on->channel, status);
}

tn_status remote_claim(const tn_context *at, const tn_subgraph *offer)
{
    size_t count = (size_t)offer->node_count;
    int32_t *numbers = calloc(3 * count + 1, sizeof *numbers);
    tn_status status = numbers ? ask_for_claims(remote_of(at), offer, numbers) : out_of_memory();
    if (status == TN_OK && numbers) {
        status = claim_groups(offer, numbers, numbers + count, numbers + 2 * count);
    }
    free(numbers);
    return status;
}

static callee describe_group(const tn_subgraph *group)
{
    callee made = {.kind = CALLEE_GROUP};
    for (int32_t i = 0; i < group->node_count; i++) {
        tn_op op = group->nodes[i]->op;
        made.always_waits |= op == TN_OP_NONE || traits_of(op)->flags & OP_INDEXES;
    }
    for (int32_t i = 0; i < group->input_count; i++) {
        made.writes_inputs |= group->values[i]->in_place;
    }
    return made;
}

tn_status remote_compile_or_load(const tn_context *at, const tn_subgraph *group, bool use_cache,
                                 void **compiled, bool *from_cache)
{
    remote_device *on = remote_of(at);
    callee *made = malloc(sizeof *made);
    if (!made) {
        return out_of_memory();
    }
    *made = describe_group(group);
    writer *words = remote_begin(on, REQUEST_COMPILE);
    put_word(words, use_cache);
    put_subgraph(words, group);
    reader reply;
    tn_status status = channel_call(on->channel, &reply);
    made->token = get_word(&reply);
    made->identity = ++on->last_identity;
    *from_cache = get_bool(&reply);
    if (status == TN_OK && !reader_is_done(&reply)) {
        status = channel_reject(on->channel);
    }
    if (status == TN_OK) {
        *compiled = made;
    } else {
        free(made);
    }
    return channel_end(on->channel, status);
}

tn_status remote_compile(const tn_context *at, const tn_subgraph *group, void **compiled)
{
    return remote_compile_or_load(at, group, false, compiled, &(bool){false});
}

void remote_release_group(const tn_context *at, void *compiled)
{
    remote_device *on = remote_of(at);
    saved_error earlier = core->error_suspend();
    put_word(remote_begin(on, REQUEST_DROP_GROUP), ((callee *)compiled)->token);
    channel_end(on->channel, channel_post(on->channel, false));
    core->error_resume(earlier, true);
    free(compiled);
}
