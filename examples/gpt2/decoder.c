#include "decoder.h"
#include "files.h"

#include <math.h>

bool score_is_sound(tn_scalar score)
{
    return isfinite(score.real) ||
           refuse("the model gave a score of %f; get the weights again", score.real);
}

/* The seed of a draw is this plus the length of the text so far. */
static uint64_t first_seed(const decoder *self)
{
    return (uint64_t)self->seed << 32;
}

/* The highest score wins. With Gumbel noise from uniform `chances`, that is a draw from the scores'
 * softmax. */
static choice choose(const decoder *self, const tn_tensor *logits, const tn_tensor *chances)
{
    const tn_tensor *scores = logits;
    if (self->temperature > 0) {
        tn_tensor *noise = tn_log(tn_neg(tn_log(chances)));
        scores = tn_sub(logits, tn_mul_scalar(noise, TN_FLOAT(self->temperature)));
    }
    tn_tensor *token = tn_argmax(scores, -1, false);
    return (choice){token, tn_take(logits, token, -1)};
}

static bool read_choice(choice chosen, int32_t *token)
{
    tn_scalar number = TN_INT(0), score = TN_FLOAT(0);
    bool done =
        tn_to_scalar(chosen.token, &number) == TN_OK && tn_to_scalar(chosen.score, &score) == TN_OK;
    *token = (int32_t)number.integer;
    /* argmax prefers a NaN to any number, so this one score shows it. */
    return done && score_is_sound(score);
}

bool decoder_read(decoder *self, const int32_t *tokens, int64_t count, int32_t *next)
{
    tn_scope *scope = tn_scope_begin();
    tn_tensor *states = model_read(self->gpt2, &self->cache, tokens, count);
    tn_tensor *logits = model_logits(self->gpt2, tn_slice(states, 0, -1, INT64_MAX, 1));
    tn_tensor *chances = NULL;
    if (self->temperature > 0) {
        chances =
            tn_uniform(tn_tensor_shape(logits), first_seed(self) + (uint64_t)self->cache.length,
                       TN_OPTIONS(.device = self->gpt2->device, .dtype = TN_F32));
    }
    bool done = read_choice(choose(self, logits, chances), next);
    tn_scope_end(scope);
    return done;
}

static tn_tensor *number(const decoder *self, tn_dtype dtype, int64_t value)
{
    return tn_full(TN_SHAPE(1), TN_INT(value),
                   TN_OPTIONS(.device = self->gpt2->device, .dtype = dtype));
}

/* A C number would be frozen into the program, so all that changes from token to token is state. So
 * are the results, which saves a device graph the copies to new outputs. The weights are constants.
 */
static tn_program *record_step(const decoder *self)
{
    tn_scope *scope = tn_scope_begin();
    tn_graph *graph = tn_graph_new(self->gpt2->device);
    tn_tensor *slots = tn_graph_state(graph, self->cache.slots);
    tn_tensor *token = tn_graph_state(graph, self->last.token);
    tn_tensor *score = tn_graph_state(graph, self->last.score);
    tn_tensor *position = tn_graph_state(graph, number(self, TN_I64, self->cache.length));

    tn_tensor *logits = model_logits(self->gpt2, model_read_at(self->gpt2, slots, token, position));
    tn_tensor *length = tn_add_scalar(position, TN_INT(1));
    tn_tensor *chances = NULL;
    if (self->temperature > 0) {
        tn_tensor *seed = tn_add_scalar(length, TN_INT((int64_t)first_seed(self)));
        chances = tn_uniform_from(tn_tensor_shape(logits), seed, TN_F32);
    }
    choice next = choose(self, logits, chances);
    bool recorded = tn_assign(token, next.token) == TN_OK &&
                    tn_assign(score, next.score) == TN_OK && tn_assign(position, length) == TN_OK;

    tn_program *step = recorded ? tn_graph_compile(graph, NULL) : NULL;
    tn_graph_release(graph);
    tn_scope_end(scope);
    return step;
}

bool decoder_replay(decoder *self, int32_t *token)
{
    if (!self->step) {
        self->last = (choice){number(self, TN_I64, *token), number(self, TN_F32, 0)};
        self->step = record_step(self);
    }
    return tn_program_run(self->step, NULL, 0, NULL, 0) == TN_OK && read_choice(self->last, token);
}
