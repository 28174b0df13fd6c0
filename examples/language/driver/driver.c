#include "driver.h"
#include "console.h"
#include "decoder.h"
#include "files.h"
#include "tokenizer/utf8.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct printer {
    const tokenizer *rules;
    bool numbers;
    bool drops_space; /* the next token is a text's first, before which encoding puts a space */
    utf8_writer out;
} printer;

static bool flush(void)
{
    return fflush(stdout) == 0 || refuse("cannot write the text: %s", strerror(errno));
}

static bool print_token(printer *self, int32_t token)
{
    if (self->numbers) {
        printf("%" PRId32 " ", token);
        return flush();
    }
    const vocabulary *words = &self->rules->words;
    char *text = allocate(vocabulary_spelling(words, token).length, 1);
    if (!text) {
        return false;
    }
    size_t length = vocabulary_text(words, token, text);
    size_t dropped = self->drops_space && length > 0 && text[0] == ' ';
    self->drops_space = false;
    utf8_write(&self->out, text + dropped, length - dropped);
    free(text);
    return flush();
}

/* The text is shown as it was given, whatever the tokenizer has added or normalized. */
static bool print_prompt(printer *self, const char *text, const int32_t *tokens, int64_t count)
{
    self->drops_space = !*text && tokenizer_adds_space(self->rules);
    if (!self->numbers) {
        utf8_write(&self->out, text, strlen(text));
        return flush();
    }
    bool done = true;
    for (int64_t i = 0; i < count && done; i++) {
        done = print_token(self, tokens[i]);
    }
    return done;
}

/* What the model reads in place of an empty prompt, or NO_TOKEN. */
static int32_t opening_token(const tokenizer *rules)
{
    return rules->begin == NO_TOKEN && rules->end_count > 0 ? rules->ends[0] : rules->begin;
}

static bool generate(const request *self, const language_model *model, const tokenizer *rules,
                     const int32_t *prompt, int64_t count)
{
    const int32_t opening = opening_token(rules);
    int64_t known = count ? count : 1, decoded = 0;
    decoder text = {
        .model = model, .temperature = self->temperature, .seed = self->seed, .eager = self->eager};
    int32_t token = 0;
    bool done = decoder_start(&text, known + self->wanted - 1);
    double began = console_seconds();
    if (!done || !decoder_read(&text, count ? prompt : &opening, known, &token)) {
        decoder_release(&text);
        return false;
    }
    double prompted = console_seconds();

    printer shown = {.rules = rules, .numbers = self->numbers};
    done = print_prompt(&shown, self->prompt, prompt, count);
    while (done && (self->passes_end || !tokenizer_ends_at(rules, token)) &&
           (done = print_token(&shown, token)) && decoded + 1 < self->wanted) {
        done = decoder_continue(&text, &token);
        decoded++;
    }
    double ended = console_seconds();
    decoder_release(&text);
    utf8_finish(&shown.out);
    putchar('\n');
    fflush(stdout);
    if (done) {
        fprintf(stderr, "device: %s\nprompt: %" PRId64 " tokens, %.1f tokens/s\n",
                tn_device_name(model->device), known, (double)known / (prompted - began));
    }
    if (done && decoded > 0) {
        fprintf(stderr, "decoding: %" PRId64 " tokens, %.1f tokens/s\n", decoded,
                (double)decoded / (ended - prompted));
    }
    return done;
}

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* Adds to `total` the loss of each of `count` tokens in predicting the one after it. */
static bool score_piece(const language_model *model, const tn_tensor *slots, int64_t start,
                        const int32_t *tokens, int64_t count, double *total)
{
    tn_scope *scope = tn_scope_begin();
    tn_tensor *states =
        model->read(model->self, slots, tokens_on_device(model, tokens, count), start, ALL_STATES);
    tn_tensor *loss = tn_cross_entropy(model->logits(model->self, states),
                                       tokens_on_device(model, tokens + 1, count));
    tn_scalar mean = TN_FLOAT(0);
    bool done = tn_to_scalar(loss, &mean) == TN_OK && score_is_sound(mean);
    tn_scope_end(scope);
    *total += mean.real * (double)count;
    return done;
}

/* Each token but the first is predicted from those before it, starting afresh whenever the context
 * is full. It goes a few tokens at a time, since each has a score for the whole vocabulary. */
static bool print_perplexity(const language_model *model, const tokenizer *rules,
                             const int32_t *tokens, int64_t count)
{
    const int64_t scored = count - 1, capacity = least(scored, model->context);
    tn_tensor *slots = model->new_cache(model->self, capacity);
    int32_t *piece = slots ? allocate((size_t)model->scored_piece + 1, sizeof *piece) : NULL;
    double total = 0;
    bool done = piece != NULL;
    for (int64_t at = 0, size; at < scored && done; at += size) {
        console_progress("scored", at, scored);
        const int64_t start = at % capacity;
        size = least(least(capacity - start, scored - at), model->scored_piece);
        memcpy(piece, tokens + at, (size_t)(size + 1) * sizeof *piece);
        if (start == 0 && rules->adds_begin) {
            piece[0] = rules->begin; /* such a model has never seen a text without it */
        }
        done = score_piece(model, slots, start, piece, size, &total);
    }
    free(piece);
    console_progress("scored", scored, scored);
    if (done) {
        printf("device: %s\ntokens: %" PRId64 "\nperplexity: %.4f\n", tn_device_name(model->device),
               count, exp(total / (double)scored));
    }
    return done && flush();
}

/* The last new token is never read, so it needs no place in the context. */
static bool prompt_fits(const request *self, int64_t context, int64_t count)
{
    int64_t room = context - count + 1;
    if (count > context) {
        return refuse("the prompt has %" PRId64 " tokens, and the model's context holds %" PRId64
                      "; shorten the prompt",
                      count, context);
    }
    return self->wanted <= room ||
           refuse("after the prompt's %" PRId64 " tokens, the model's context of %" PRId64
                  " has room for %" PRId64 " more; lower --tokens, or shorten the prompt",
                  count, context, room);
}

static bool can_be_met(const request *self, const tokenizer *rules, int64_t context, int64_t count)
{
    if (self->scored_file) {
        return count >= 2 || refuse("expected a text of 2 tokens or more, got %" PRId64, count);
    }
    if (count == 0 && opening_token(rules) == NO_TOKEN) {
        return refuse("expected a prompt, since the model has no token such as " END_OF_TEXT
                      " to start from");
    }
    return prompt_fits(self, context, count ? count : 1);
}

int32_t *request_tokens(const request *self, const tokenizer *rules, int64_t context,
                        int64_t *count)
{
    span text = span_of(self->prompt);
    char *contents = NULL;
    if (self->scored_file &&
        !(text.bytes = contents = read_text(self->scored_file, &text.length))) {
        return NULL;
    }
    int32_t *tokens = tokenizer_encode(rules, text, count);
    free(contents);
    if (tokens && !can_be_met(self, rules, context, *count)) {
        free(tokens);
        return NULL;
    }
    return tokens;
}

bool request_run(const request *self, const language_model *model, const tokenizer *rules,
                 const int32_t *tokens, int64_t count)
{
    return self->scored_file ? print_perplexity(model, rules, tokens, count)
                             : generate(self, model, rules, tokens, count);
}

tn_scheme scheme_of_flag(const command_line *line, const char *name)
{
    tn_scheme scheme = name ? tn_scheme_from_name(name) : TN_SCHEME_NONE;
    if (name && !scheme) {
        fprintf(stderr, "%s: --quantize: %s\n", line->program, tn_last_error());
        flags_refuse(line);
    }
    return scheme;
}
