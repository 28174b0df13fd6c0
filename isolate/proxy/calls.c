#include "isolate/proxy/calls.h"
#include "isolate/proxy/memory.h"

enum {
    URGENT_ELEMENTS = 4096,      /* a call on this many is worth a system call */
    MOST_SAFE_SCRATCH = 1 << 20, /* a call that takes more may well be refused it next time */
};

/* The storage of an input whose contents are known, or NULL. */
static storage *known_source(const call_origin *origin, const tn_operand *input)
{
    for (int32_t i = 0; origin && input && i < origin->source_count; i++) {
        storage *source = origin->sources[i];
        if (source->buffer == input->buffer && source->buffer &&
            source->device->hardware->isolation && storage_contents_known(source)) {
            return source->root;
        }
    }
    return NULL;
}

void put_call(writer *to, const callee *whom, const kernel_call *frame, moving_test is_moving,
              void *context)
{
    const tn_call *call = &frame->call;
    if (frame->origin && frame->origin->list_sources) {
        frame->origin->list_sources(frame->origin);
    }
    put_int(to, whom->kind);
    put_word(to, whom->token);
    put_int(to, call->op);
    put_int(to, call->input_count);
    put_int(to, call->output_count);
    put_attrs(to, call->op, call->attrs);
    for (int32_t i = 0; i < call->input_count + call->output_count; i++) {
        bool is_input = i < call->input_count;
        const tn_operand *operand =
            is_input ? call->inputs[i] : call->outputs[i - call->input_count];
        storage *source = is_input ? known_source(frame->origin, operand) : NULL;
        if (source) {
            remote_watch(source);
        }
        bool moves = is_moving && is_moving(context, operand);
        put_operand(to, operand, (source ? OPERAND_KNOWN : 0U) | (moves ? OPERAND_MOVING : 0U));
    }
}

static uint64_t mix(uint64_t hash, int64_t number)
{
    hash = (hash ^ (uint64_t)number) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

static uint64_t mix_operands(uint64_t hash, const tn_operand *const *operands, int32_t count)
{
    for (int32_t i = 0; i < count; i++) {
        const tn_operand *each = operands[i];
        hash = mix(hash, each ? (int64_t)each->dtype << 8 | each->rank << 2 |
                                    (each->offset != 0) << 1 | (each->immediate != NULL)
                              : 0);
        for (int32_t axis = 0; each && axis < each->rank; axis++) {
            hash = mix(hash, (int64_t)((uint64_t)each->dims[axis] << 32) ^ each->strides[axis]);
        }
    }
    return hash;
}

/* A seed, a bound or a rate may differ in every call, and is no usual reason to decline. */
static uint64_t mix_attrs(uint64_t hash, const tn_attrs *attrs)
{
    const int64_t numbers[] = {
        attrs->approximate | attrs->saturate << 1 | attrs->descending << 2 | attrs->largest << 3 |
            attrs->add << 4 | attrs->causal << 5 | attrs->interleaved << 6 |
            (attrs->ignore_index.type != 0) << 7 | (attrs->min.type != 0) << 8 |
            (attrs->max.type != 0) << 9 | (attrs->correction != 0) << 10,
        attrs->k,
        attrs->diagonal,
        attrs->groups,
        attrs->scheme,
        attrs->block,
        attrs->bits,
        attrs->interpolation | attrs->coordinates << 4 | attrs->border << 8 |
            attrs->reduction << 12 | attrs->antialias << 16 | attrs->exclude_outside << 17 |
            attrs->ceil_mode << 18 | attrs->count_padding << 19 | attrs->right << 20,
        attrs->rotary_size};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        hash = mix(hash, numbers[i]);
    }
    for (int i = 0; i < 2; i++) {
        hash = mix(mix(hash, attrs->kernel[i]), attrs->stride[i]);
        hash = mix(mix(hash, attrs->padding[i]), attrs->dilation[i]);
    }
    const tn_window *window = &attrs->window;
    for (int i = 0; i < 3; i++) {
        hash = mix(hash, (int64_t)window->kernel[i] << 32 | window->stride[i]);
        hash = mix(hash, (int64_t)window->before[i] << 32 | window->after[i]);
        hash = mix(hash, window->dilation[i]);
    }
    return hash;
}

/* Calls that have one signature are expected to fare alike. If they do not, the helper copes. It is
 * odd, and one less stands for a call that was declined. */
static uint64_t signature_of(const remote_device *on, const callee *whom, const tn_call *call)
{
    uint64_t hash = mix(mix(0, (int64_t)on->epoch), (int64_t)whom->identity);
    hash = mix_operands(hash, call->inputs, call->input_count);
    hash = mix_operands(hash, call->outputs, call->output_count);
    return (call->attrs == core->no_attrs ? hash : mix_attrs(hash, call->attrs)) | 3;
}

static bool was_seen(const remote_device *on, uint64_t signature)
{
    const uint64_t *set = on->signatures[(signature >> 32) % SIGNATURE_SETS];
    bool found = false;
    for (int way = 0; way < SIGNATURE_WAYS; way++) {
        found |= set[way] == signature;
    }
    return found;
}

static void remember(remote_device *on, uint64_t signature)
{
    uint64_t *set = on->signatures[(signature >> 32) % SIGNATURE_SETS];
    if (!was_seen(on, signature)) {
        memmove(set + 1, set, (SIGNATURE_WAYS - 1) * sizeof *set);
        set[0] = signature;
    }
}

tn_status await_outcome(remote_device *on, int32_t first, int32_t end, outcome *seen)
{
    reader reply;
    tn_status status = channel_call(on->channel, &reply);
    bool has_none = reply.failed || (status > TN_DECLINED && reader_is_done(&reply));
    if (has_none || !parse_outcome(&reply, status, first, end, seen)) {
        *seen = (outcome){.step = first};
        return has_none ? status : channel_reject(on->channel);
    }
    on->epoch += status == TN_ERR_OUT_OF_MEMORY;
    return status;
}

bool outcome_is_safe(const remote_device *on, const outcome *seen)
{
    return seen->scratch_bytes <= (on->device->hardware->ledger.limit ? 0 : MOST_SAFE_SCRATCH);
}

bool make_room_for_scratch(remote_device *on, const callee *whom, const outcome *seen)
{
    return seen->lacked_scratch && tn_device_trim(on->device) == TN_OK && !whom->writes_inputs;
}

static void learn(remote_device *on, callee *whom, uint64_t signature, tn_status status,
                  const outcome *seen)
{
    if (status == TN_DECLINED) {
        remember(on, signature - 1);
    } else if (status == TN_OK ? was_seen(on, signature - 1) : !seen->lacked_scratch) {
        whom->always_waits = true;
    } else if (status == TN_OK && outcome_is_safe(on, seen)) {
        remember(on, signature);
    }
}

static bool any_is_large(const tn_operand *const *operands, int32_t count)
{
    for (int32_t i = 0; i < count; i++) {
        if (operands[i] && operands[i]->count >= URGENT_ELEMENTS) {
            return true;
        }
    }
    return false;
}

static tn_status call_once(remote_device *on, callee *whom, const tn_call *call, outcome *seen)
{
    put_call(remote_begin(on, REQUEST_CALL), whom, (const kernel_call *)call, NULL, NULL);
    if (whom->always_waits) {
        return channel_end(on->channel, await_outcome(on, 0, 1, seen));
    }
    uint64_t signature = signature_of(on, whom, call);
    if (was_seen(on, signature)) {
        bool is_urgent = any_is_large(call->inputs, call->input_count) ||
                         any_is_large(call->outputs, call->output_count);
        return channel_end(on->channel, channel_post(on->channel, is_urgent));
    }
    tn_status status = await_outcome(on, 0, 1, seen);
    learn(on, whom, signature, status, seen);
    return channel_end(on->channel, status);
}

tn_status remote_call(const tn_call *call)
{
    remote_device *on = remote_of(call->context);
    callee *whom = (callee *)call->data;
    outcome seen = {0};
    tn_status status = call_once(on, whom, call, &seen);
    if (UNLIKELY(status == TN_ERR_OUT_OF_MEMORY) && make_room_for_scratch(on, whom, &seen)) {
        status = call_once(on, whom, call, &seen);
    }
    return status;
}

tn_status remote_infer(const tn_call *call, tn_output_type *const *outputs)
{
    const remote_op *op = call->data;
    channel *to = &op->backend->channel;
    writer *words = channel_begin(to, REQUEST_INFER, 0);
    put_word(words, op->callee.token);
    put_attrs(words, TN_OP_NONE, call->attrs);
    for (int32_t i = 0; i < call->input_count; i++) {
        put_operand(words, call->inputs[i], 0);
    }
    for (int32_t i = 0; i < call->output_count; i++) {
        put_bytes(words, outputs[i], sizeof *outputs[i]);
    }
    reader reply;
    tn_status status = channel_call(to, &reply);
    if (status == TN_OK && !parse_output_types(&reply, outputs, call->output_count)) {
        status = channel_reject(to);
    }
    return channel_end(to, status);
}
