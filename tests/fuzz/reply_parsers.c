#include "reply_parsers.h"
#include "isolate/proxy/replies.h"

#include <stdlib.h>
#include <string.h>

enum { DEVICES = 2, ITEMS = 4 };

/* It reads all of the text, so that a sanitizer sees one without an end. */
static bool is_text(const char *text)
{
    return text && strlen(text) < (size_t)MOST_MESSAGE_WORDS * WORD;
}

static void try_as_backend(reader reply)
{
    backend_facts facts;
    if (!parse_backend_facts(&reply, &facts)) {
        return;
    }
    insist(facts.stage <= TN_STAGE_DONE && (!facts.advice || is_text(facts.advice)));
    for (int32_t i = 0; i < facts.keys.count; i++) {
        insist(is_text(get_key(&facts.keys.items).name));
    }
    for (int32_t i = 0; i < facts.devices.count; i++) {
        tn_device_desc desc = get_device_desc(&facts.devices.items);
        insist(is_text(desc.model) && is_text(desc.uuid) && !desc.host_memory);
    }
    for (int32_t i = 0; i < facts.custom_ops.count; i++) {
        insist(is_text(get_custom_op(&facts.custom_ops.items, &(tn_custom_op){0}).attributes));
    }
    insist(!facts.keys.items.failed && !facts.devices.items.failed &&
           !facts.custom_ops.items.failed);
}

static void try_as_device(reader reply)
{
    static device_facts facts;
    for (int32_t i = 0; (i > 0 || parse_device_facts(&reply, &facts)) && i < facts.kernels.count;
         i++) {
        tn_kernel kernel = get_kernel(&facts.kernels.items);
        insist(kernel.op > TN_OP_NONE && kernel.op < TN_OP_COUNT && !facts.kernels.items.failed);
    }
}

static void try_as_results(reader reply, tn_status status)
{
    outcome seen;
    if (parse_outcome((reader[]){reply}, status, 1, ITEMS, &seen)) {
        insist(seen.step >= 1 && seen.step <= ITEMS && (seen.step == ITEMS) == (status == TN_OK));
    }
    void *buffers[ITEMS];
    int32_t count = 0;
    if (parse_buffers((reader[]){reply}, ITEMS, buffers, &count)) {
        insist(count >= 1 && count <= ITEMS && buffers[count - 1]);
    }
    int32_t group_of[ITEMS];
    if (parse_claims((reader[]){reply}, group_of, ITEMS)) {
        insist(group_of[0] >= -1 && group_of[ITEMS - 1] < ITEMS);
    }
    tn_output_type type = {.size = sizeof type};
    if (parse_output_types((reader[]){reply}, &(tn_output_type *){&type}, 1)) {
        insist(type.size == sizeof type);
    }
}

static void check_message(const message *parsed)
{
    insist(parsed->kind == MESSAGE_PROGRESS || parsed->kind == MESSAGE_DECLINED ||
           is_text(parsed->kind == MESSAGE_EVENT ? parsed->event.name : parsed->text));
    insist(parsed->device >= 0 && parsed->device < DEVICES && parsed->kernel >= -1);
    insist(parsed->op < TN_OP_COUNT && parsed->status <= TN_ERR_FORMAT);
    if (parsed->kind == MESSAGE_REPLY) {
        try_as_backend(parsed->rest);
        try_as_device(parsed->rest);
        try_as_results(parsed->rest, parsed->status);
    }
}

void parse_replies(const uint8_t *data, size_t size)
{
    uint64_t *words = malloc(size ? size : 1);
    insist(words);
    memcpy(words, data, size);
    expectation expected = {.written = 4096, .device_count = DEVICES};
    message parsed;
    for (size_t done = 0;
         parse_message(words + done / WORD, size - done, &expected, &parsed) == PARSED;) {
        insist(parsed.bytes <= size - done && parsed.bytes % WORD == 0);
        insist(parsed.consumed >= expected.consumed && parsed.consumed <= expected.written);
        check_message(&parsed);
        done += parsed.bytes;
        expected.number++;
        expected.consumed = parsed.consumed;
    }
    free(words);
}
