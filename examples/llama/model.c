/* The forward pass. A failed op gives NULL to the next one, so the caller checks only the result.
 * Activations are f32, whatever the weights and the cache are. */
#include "model.h"

static tn_tensor *part_of(const tn_tensor *x, int axis, int64_t start, int64_t count)
{
    return tn_slice(x, axis, start, start + count, 1);
}

static tn_tensor *last_row(const tn_tensor *x)
{
    return tn_slice(x, 0, -1, INT64_MAX, 1);
}

static tn_tensor *as_dtype(const tn_tensor *x, tn_dtype dtype)
{
    return tn_tensor_dtype(x) == dtype ? tn_clone(x) : tn_cast(x, dtype);
}

static tn_tensor *linear(affine layer, const tn_tensor *x)
{
    return tn_linear(x, layer.weight, layer.bias ? layer.bias : TN_NO_TENSOR);
}

/* The results of a projection's parts, as if they were the columns of one matrix. */
typedef struct projected {
    const tn_tensor *parts[MOST_PARTS];
    int count;
} projected;

static projected project(const projection *layer, const tn_tensor *x)
{
    projected results = {.count = layer->count};
    for (int i = 0; i < layer->count; i++) {
        results.parts[i] = linear(layer->parts[i], x);
    }
    return results;
}

/* A view, unless the columns lie in several parts. */
static tn_tensor *columns(const projected *of, int64_t start, int64_t count)
{
    for (int64_t i = 0, first = 0; i < of->count && first <= start; i++) {
        const int64_t end = first + tn_tensor_dim(of->parts[i], 1);
        if (start + count <= end) {
            return part_of(of->parts[i], 1, start - first, count);
        }
        first = end;
    }
    return part_of(tn_concat(of->parts, of->count, 1), 1, start, count);
}

/* Where the tokens that are being read stand in the text. */
typedef struct place {
    const tn_tensor *slots; /* [2 * layers, kv_heads, capacity, head_size] */
    const tn_tensor *positions, *angles;
    const tn_tensor *length; /* of the text, with these tokens */
    const tn_tensor *mask;   /* [tokens, capacity], or TN_NO_TENSOR */
} place;

/* From [tokens, heads, size] to [1, heads, tokens, size], which attention takes. */
static tn_tensor *by_head(const tn_tensor *x)
{
    return tn_unsqueeze(tn_transpose(x, 0, 1), TN_AXES(0));
}

static bool remember(tn_tensor *slots, const tn_tensor *fresh, const tn_tensor *positions)
{
    return tn_index_assign(slots, positions, by_head(as_dtype(fresh, tn_tensor_dtype(slots))), 2) ==
           TN_OK;
}

/* Keeps the keys and values of all the tokens, and attends for the wanted ones. */
static tn_tensor *attend(const model *self, int64_t number, const tn_tensor *x, place at,
                         wanted_states wanted)
{
    const block *layer = &self->blocks[number];
    const int64_t size = self->head_size, turned_width = (self->heads + self->kv_heads) * size;
    const tn_shape in_heads = TN_SHAPE(tn_tensor_dim(x, 0), -1, size);
    const projected qkv = project(&layer->qkv, x);
    tn_tensor *qk = tn_reshape(columns(&qkv, 0, turned_width), in_heads);
    tn_tensor *v = tn_reshape(columns(&qkv, turned_width, self->kv_heads * size), in_heads);
    qk = rope_turn(&self->rotation, qk, at.angles);

    tn_tensor *keys = part_of(at.slots, 0, 2 * number, 1);
    tn_tensor *values = part_of(at.slots, 0, 2 * number + 1, 1);
    if (!remember(keys, part_of(qk, 1, self->heads, self->kv_heads), at.positions) ||
        !remember(values, v, at.positions)) {
        return NULL;
    }
    tn_tensor *q = part_of(qk, 1, 0, self->heads);
    if (wanted == LAST_STATE) {
        q = last_row(q);
        at.mask = at.mask == TN_NO_TENSOR ? at.mask : last_row(at.mask);
    }
    tn_tensor *heads =
        tn_attention_up_to(by_head(q), keys, values, at.length, at.mask, TN_NO_SCALAR, true);
    return linear(layer->merge,
                  tn_reshape(tn_transpose(heads, 1, 2), TN_SHAPE(-1, self->heads * size)));
}

static tn_tensor *mlp(const model *self, const block *layer, const tn_tensor *x)
{
    const projected both = project(&layer->gate_and_up, x);
    tn_tensor *gate = tn_silu(columns(&both, 0, self->mlp_width));
    return linear(layer->down, tn_mul(gate, columns(&both, self->mlp_width, self->mlp_width)));
}

static tn_tensor *transform(const model *self, int64_t number, const tn_tensor *x, place at,
                            wanted_states wanted)
{
    const block *layer = &self->blocks[number];
    tn_scope *scope = tn_scope_begin();
    tn_tensor *normed = tn_rms_norm(x, layer->attention_norm, self->epsilon);
    tn_tensor *attended = attend(self, number, normed, at, wanted);
    x = tn_add(wanted == LAST_STATE ? last_row(x) : x, attended);
    normed = tn_rms_norm(x, layer->mlp_norm, self->epsilon);
    tn_tensor *result = tn_escape(tn_add(x, mlp(self, layer, normed)));
    tn_scope_end(scope);
    return result;
}

static tn_tensor *numbers_below(const model *self, int64_t end)
{
    return tn_arange(TN_INT(0), TN_INT(end), TN_INT(1),
                     TN_OPTIONS(.device = self->device, .dtype = TN_I64));
}

/* Hides the keys that have left a sliding window. */
static const tn_tensor *window_mask(const model *self, const tn_tensor *positions, int64_t capacity)
{
    if (self->window == 0 || capacity <= self->window) {
        return TN_NO_TENSOR;
    }
    tn_tensor *newest_hidden = tn_sub_scalar(positions, TN_INT(self->window));
    return tn_gt(numbers_below(self, capacity), tn_unsqueeze(newest_hidden, TN_AXES(1)));
}

static tn_tensor *final_states(const model *self, const tn_tensor *slots, const tn_tensor *tokens,
                               const tn_tensor *start, wanted_states wanted)
{
    const int64_t count = tn_tensor_dim(tokens, 0);
    const tn_tensor *positions = count == 1 ? start : tn_add(start, numbers_below(self, count));
    const place at = {slots, positions, rope_angles(&self->rotation, positions),
                      tn_add_scalar(start, TN_INT(count)),
                      window_mask(self, positions, tn_tensor_dim(slots, 2))};
    tn_tensor *x = as_dtype(tn_take(self->embeddings, tokens, 0), TN_F32);
    for (int64_t i = 0; i < self->layers && x; i++) {
        /* The keys and values of each later layer need the states of all the tokens. */
        tn_tensor *next = transform(self, i, x, at, i + 1 < self->layers ? ALL_STATES : wanted);
        tn_release(x);
        x = next;
    }
    return tn_rms_norm(x, self->final_norm, self->epsilon);
}

/* Eager code knows the length, so no kernel has to look at the slots past it. */
static tn_tensor *read_tokens(const void *llama, const tn_tensor *slots, const tn_tensor *tokens,
                              int64_t start, wanted_states wanted)
{
    const model *self = llama;
    const tn_options *ints = TN_OPTIONS(.device = self->device, .dtype = TN_I64);
    return final_states(self, part_of(slots, 2, 0, start + tn_tensor_dim(tokens, 0)), tokens,
                        tn_full(TN_SHAPE(1), TN_INT(start), ints), wanted);
}

static tn_tensor *read_tokens_at(const void *llama, const tn_tensor *slots, const tn_tensor *tokens,
                                 const tn_tensor *start)
{
    return final_states(llama, slots, tokens, start, LAST_STATE);
}

static tn_tensor *logits(const void *llama, const tn_tensor *states)
{
    return tn_linear(states, ((const model *)llama)->output, TN_NO_TENSOR);
}

static tn_tensor *new_cache(void *llama, int64_t capacity)
{
    model *self = llama;
    tn_tensor *slots =
        tn_empty(TN_SHAPE(2 * self->layers, self->kv_heads, capacity, self->head_size),
                 TN_OPTIONS(.device = self->device, .dtype = self->cache_dtype));
    return slots && rope_prepare(&self->rotation, capacity, self->device) ? slots : NULL;
}

language_model model_interface(model *self)
{
    return (language_model){.self = self,
                            .device = self->device,
                            .context = self->context,
                            .new_cache = new_cache,
                            .read = read_tokens,
                            .read_at = read_tokens_at,
                            .logits = logits,
                            .prompt_piece = 256,
                            .scored_piece = 64,
                            .warms_up = true};
}
