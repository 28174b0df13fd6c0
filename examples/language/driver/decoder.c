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

tn_tensor *tokens_on_device(const language_model *model, const int32_t *tokens, int64_t count)
{
    return tn_from_host_view(tn_host_view_make(TN_I32, tokens, count), TN_SHAPE(count),
                             model->device);
}

static bool read_eagerly(decoder *self, const int32_t *tokens, int64_t count, int32_t *next)
{
    const language_model *model = self->model;
    tn_scope *scope = tn_scope_begin();
    tn_tensor *state = model->read(model->self, self->slots, tokens_on_device(model, tokens, count),
                                   self->length, LAST_STATE);
    tn_tensor *logits = model->logits(model->self, state), *chances = NULL;
    self->length += count;
    if (self->temperature > 0) {
        chances = tn_uniform(tn_tensor_shape(logits), first_seed(self) + (uint64_t)self->length,
                             TN_OPTIONS(.device = model->device, .dtype = TN_F32));
    }
    bool done = read_choice(choose(self, logits, chances), next);
    tn_scope_end(scope);
    return done;
}

/* A C number would be frozen into the program, so all that changes from token to token is state. So
 * are the results, which saves a device graph the copies to new outputs. The weights are constants.
 * The program reads an input of `given` tokens, or if that is 0, the last choice. */
static tn_program *record(const decoder *self, int64_t given)
{
    const language_model *model = self->model;
    tn_scope *scope = tn_scope_begin();
    tn_graph *graph = tn_graph_new(model->device);
    tn_tensor *slots = tn_graph_state(graph, self->slots);
    tn_tensor *token = tn_graph_state(graph, self->last.token);
    tn_tensor *score = tn_graph_state(graph, self->last.score);
    tn_tensor *position = tn_graph_state(graph, self->position);
    tn_tensor *tokens = given ? tn_graph_input(graph, TN_SHAPE(given), TN_I32) : token;

    tn_tensor *state = model->read_at(model->self, slots, tokens, position);
    tn_tensor *logits = model->logits(model->self, state), *chances = NULL;
    tn_tensor *length = tn_add_scalar(position, TN_INT(given ? given : 1));
    if (self->temperature > 0) {
        tn_tensor *seed = tn_add_scalar(length, TN_INT((int64_t)first_seed(self)));
        chances = tn_uniform_from(tn_tensor_shape(logits), seed, TN_F32);
    }
    choice next = choose(self, logits, chances);
    bool recorded = tn_assign(token, next.token) == TN_OK &&
                    tn_assign(score, next.score) == TN_OK && tn_assign(position, length) == TN_OK;

    tn_program *program = recorded ? tn_graph_compile(graph, NULL) : NULL;
    tn_graph_release(graph);
    tn_scope_end(scope);
    return program;
}

static bool set_number(tn_tensor *tensor, int64_t value)
{
    return tn_assign_bytes(tensor, &value, sizeof value) == TN_OK;
}

/* Reads `pieces` runs of `size` tokens each, with one program. */
static bool read_recorded(decoder *self, const int32_t *tokens, int64_t pieces, int64_t size,
                          int32_t *next)
{
    tn_program *program = record(self, size);
    bool done = program && set_number(self->position, self->length);
    for (int64_t i = 0; i < pieces && done; i++) {
        tn_tensor *piece = tokens_on_device(self->model, tokens + i * size, size);
        done = tn_program_run(program, (const tn_tensor *[]){piece}, 1, NULL, 0) == TN_OK;
        tn_release(piece);
        self->length += size;
    }
    done = done && read_choice(self->last, next);
    tn_program_release(program);
    return done;
}

/* Recording takes longer than fused ops save on fewer tokens than this. */
enum { FEWEST_RECORDED = 64 };

static bool read_pieces(decoder *self, const int32_t *tokens, int64_t pieces, int64_t size,
                        int32_t *next)
{
    if (!self->eager && self->model->prompt_piece && pieces * size >= FEWEST_RECORDED) {
        return read_recorded(self, tokens, pieces, size, next);
    }
    bool done = true;
    for (int64_t i = 0; i < pieces && size > 0 && done; i++) {
        done = read_eagerly(self, tokens + i * size, size, next);
    }
    return done;
}

bool decoder_read(decoder *self, const int32_t *tokens, int64_t count, int32_t *next)
{
    const int64_t size = self->model->prompt_piece ? self->model->prompt_piece : count;
    const int64_t rest = count % size;
    self->length = 0;
    return read_pieces(self, tokens, count / size, size, next) &&
           read_pieces(self, tokens + count - rest, 1, rest, next) &&
           set_number(self->position, self->length) && set_number(self->last.token, *next);
}

bool decoder_continue(decoder *self, int32_t *token)
{
    if (self->eager) {
        return read_eagerly(self, token, 1, token);
    }
    if (!self->step) {
        self->step = record(self, 0);
    }
    self->length++;
    return tn_program_run(self->step, NULL, 0, NULL, 0) == TN_OK && read_choice(self->last, token);
}

static tn_tensor *new_number(const decoder *self, tn_dtype dtype)
{
    return tn_zeros(TN_SHAPE(1), TN_OPTIONS(.device = self->model->device, .dtype = dtype));
}

bool decoder_start(decoder *self, int64_t capacity)
{
    self->slots = self->model->new_cache(self->model->self, capacity);
    self->position = self->slots ? new_number(self, TN_I64) : NULL;
    self->last.token = self->position ? new_number(self, TN_I64) : NULL;
    self->last.score = self->last.token ? new_number(self, TN_F32) : NULL;
    int32_t token = 0;
    return self->last.score && (!self->model->warms_up || decoder_continue(self, &token));
}

void decoder_release(decoder *self)
{
    tn_program_release(self->step);
}
