#include "isolate/proxy/replies.h"

#include <string.h>

/* The last code of TN_STATUS_TABLE, which has no gaps. */
#define COUNT_ONE(name, number) +1 /* NOLINT(bugprone-macro-parentheses) */
enum { LAST_STATUS = -1 TN_STATUS_TABLE(COUNT_ONE) };

static void get_subject(reader *from, const expectation *expected, message *out)
{
    out->device = (int32_t)get_int(from, 0, expected->device_count - 1);
    out->kernel = (int32_t)get_int(from, -1, INT32_MAX);
}

static void get_event(reader *from, tn_trace_event *event)
{
    event->size = sizeof *event;
    event->name = get_text(from);
    event->detail = get_optional_text(from);
    event->row = get_optional_text(from);
    event->start_ns = get_int(from, 0, INT64_MAX);
    event->end_ns = get_int(from, event->start_ns, INT64_MAX);
}

static bool parse_body(reader *from, const expectation *expected, message *out)
{
    switch (out->kind) {
    case MESSAGE_REPLY:
        out->status = (tn_status)get_int(from, TN_OK, LAST_STATUS);
        out->text = get_text(from);
        out->rest = *from;
        return !from->failed;
    case MESSAGE_LOG:
        out->level = (tn_log_level)get_int(from, TN_LOG_ERROR, TN_LOG_DEBUG);
        out->text = get_text(from);
        break;
    case MESSAGE_EVENT:
        get_event(from, &out->event);
        break;
    case MESSAGE_FAILED:
        get_subject(from, expected, out);
        out->status = (tn_status)get_int(from, TN_DECLINED + 1, LAST_STATUS);
        out->text = get_text(from);
        break;
    case MESSAGE_DECLINED:
        get_subject(from, expected, out);
        out->op = (tn_op)get_int(from, 0, TN_OP_COUNT - 1);
        out->composed = get_word(from);
        out->fallbacks = get_word(from);
        break;
    default:
        break;
    }
    return reader_is_done(from);
}

parse_result parse_message(const uint64_t *words, size_t bytes, const expectation *expected,
                           message *out)
{
    /* A few stray bytes are nonsense at once, even if nothing else ever comes. */
    const uint64_t start[] = {PROTOCOL_MARK, expected->number};
    if (bytes > 0 && memcmp(words, start, bytes < sizeof start ? bytes : sizeof start) != 0) {
        return PARSE_NONSENSE;
    }
    message_header header;
    if (bytes < sizeof header) {
        return PARSE_INCOMPLETE;
    }
    memcpy(&header, words, sizeof header);
    if (header.kind == MESSAGE_NONE || header.kind >= MESSAGE_KIND_COUNT ||
        header.words > MOST_MESSAGE_WORDS || header.consumed < expected->consumed ||
        header.consumed > expected->written) {
        return PARSE_NONSENSE;
    }
    *out = (message){.kind = (message_kind)header.kind,
                     .bytes = sizeof header + (size_t)header.words * WORD,
                     .consumed = header.consumed};
    if (bytes < out->bytes) {
        return PARSE_INCOMPLETE;
    }
    reader body = {.words = words + sizeof header / WORD, .left = header.words};
    return parse_body(&body, expected, out) ? PARSED : PARSE_NONSENSE;
}

tn_backend_key get_key(reader *from)
{
    tn_backend_key key = {.size = sizeof key, .name = get_text(from)};
    key.default_value = get_optional_text(from);
    key.accepts = get_optional_text(from);
    key.summary = get_optional_text(from);
    return key;
}

static uint32_t get_uint32(reader *from)
{
    return (uint32_t)get_int(from, 0, UINT32_MAX);
}

/* Its memory is not the program's, so it has no DLPack device either. */
tn_device_desc get_device_desc(reader *from)
{
    tn_device_desc desc = {.size = sizeof desc, .model = get_text(from)};
    desc.uuid = get_text(from);
    desc.memory_bytes = get_word(from);
    desc.float_dtype = (tn_dtype)get_int32(from);
    desc.int_dtype = (tn_dtype)get_int32(from);
    return desc;
}

tn_custom_op get_custom_op(reader *from, const tn_custom_op *stand_ins)
{
    tn_custom_op op = {.size = sizeof op, .name = get_text(from)};
    op.flags = get_uint32(from);
    op.input_count = get_int32(from);
    op.output_count = get_int32(from);
    op.attributes = get_text(from);
    op.dtypes = get_word(from);
    op.gradient = get_optional_text(from);
    op.composition = get_optional_text(from);
    op.precision = (tn_precision)get_int32(from);
    op.infer = get_bool(from) ? stand_ins->infer : NULL;
    op.function = get_bool(from) ? stand_ins->function : NULL;
    return op;
}

tn_kernel get_kernel(reader *from)
{
    tn_kernel kernel = {.size = sizeof kernel, .op = (tn_op)get_int(from, 1, TN_OP_COUNT - 1)};
    kernel.dtypes = get_word(from);
    kernel.to_dtypes = get_word(from);
    kernel.flags = get_uint32(from);
    kernel.abi_minor = get_uint32(from);
    kernel.precision = (tn_precision)get_int32(from);
    return kernel;
}

static void skip_key(reader *from)
{
    (void)get_key(from);
}

static void skip_device_desc(reader *from)
{
    (void)get_device_desc(from);
}

static void skip_custom_op(reader *from)
{
    (void)get_custom_op(from, &(tn_custom_op){0});
}

static void skip_kernel(reader *from)
{
    (void)get_kernel(from);
}

static item_list get_list(reader *from, void (*skip)(reader *from))
{
    item_list list = {.count = get_count(from)};
    list.items = *from;
    for (int32_t i = 0; i < list.count && !from->failed; i++) {
        skip(from);
    }
    return list;
}

bool parse_backend_facts(reader *from, backend_facts *out)
{
    out->stage = (tn_load_stage)get_int(from, TN_STAGE_NONE, TN_STAGE_DONE);
    out->abi = get_uint32(from);
    out->users_mistake = get_bool(from);
    out->advice = get_optional_text(from);
    out->description = get_optional_text(from);
    out->parts = (uint32_t)get_int(from, 0, HAS_ALL);
    out->graph_abi_minor = get_uint32(from);
    out->graph_flags = get_uint32(from);
    out->keys = get_list(from, skip_key);
    out->devices = get_list(from, skip_device_desc);
    out->custom_ops = get_list(from, skip_custom_op);
    return reader_is_done(from);
}

bool parse_device_facts(reader *from, device_facts *out)
{
    get_copy(from, out->usages, sizeof out->usages);
    get_copy(from, out->node_dtypes, sizeof out->node_dtypes);
    get_copy(from, out->node_to_dtypes, sizeof out->node_to_dtypes);
    get_copy(from, out->node_precisions, sizeof out->node_precisions);
    out->nodes_want = (tn_precision)get_int(from, TN_PRECISION_STRICT, TN_PRECISION_REDUCED);
    out->has_host_memory = get_bool(from);
    out->kernels = get_list(from, skip_kernel);
    return reader_is_done(from);
}

bool parse_outcome(reader *from, tn_status status, int32_t first, int32_t end, outcome *out)
{
    out->step =
        (int32_t)(status == TN_OK ? get_int(from, end, end) : get_int(from, first, end - 1));
    out->scratch_bytes = get_word(from);
    out->lacked_scratch = get_bool(from);
    return reader_is_done(from);
}

bool parse_buffers(reader *from, int32_t most, void **buffers, int32_t *count)
{
    *count = (int32_t)get_int(from, 1, most);
    for (int32_t i = 0; i < *count; i++) {
        if (!(buffers[i] = get_pointer(from))) {
            return false;
        }
    }
    return reader_is_done(from);
}

/* The core goes on to check each type, as it does for any shape rule. */
bool parse_output_types(reader *from, tn_output_type *const *outputs, int32_t count)
{
    for (int32_t i = 0; i < count; i++) {
        outputs[i]->dtype = (tn_dtype)get_int32(from);
        get_copy(from, &outputs[i]->shape, sizeof outputs[i]->shape);
    }
    return reader_is_done(from);
}

bool parse_claims(reader *from, int32_t *group_of, int32_t node_count)
{
    get_copy(from, group_of, (size_t)node_count * sizeof *group_of);
    for (int32_t i = 0; i < node_count && !from->failed; i++) {
        if (group_of[i] < -1 || group_of[i] >= node_count) {
            return false;
        }
    }
    return reader_is_done(from);
}
