/* Continues a text with GPT-2, or scores one, on the device that the config picks. */
#include "console.h"
#include "decoder.h"
#include "files.h"
#include "flags.h"
#include "tokenizer.h"
#include "utf8.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct program {
    const char *folder, *prompt, *scored_file;
    int64_t wanted, seed;
    double temperature;
    tn_scheme scheme;
    bool numbers, eager;

    model gpt2;
    vocabulary words;
    utf8_writer out;
} program;

static bool print(program *self, int32_t token)
{
    if (self->numbers) {
        printf("%" PRId32 " ", token);
    } else {
        utf8_write(&self->out, self->words.tokens[token].bytes, self->words.tokens[token].length);
    }
    return fflush(stdout) == 0 || refuse("cannot write the text: %s", strerror(errno));
}

/* The last new token is never read, so it needs no place in the context. */
static bool fits(const program *self, int64_t count)
{
    int64_t context = self->gpt2.context, room = context - count + 1;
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

static bool generate(program *self, const int32_t *prompt, int64_t count)
{
    /* Without a prompt, the model starts as it would after the end of another text. */
    const int32_t *end = &self->words.end_of_text;
    int64_t known = count ? count : 1, decoded = 0;
    if (count == 0 && *end < 0) {
        return refuse("expected a prompt, since vocab.json has no " END_OF_TEXT " to start from");
    }
    if (!fits(self, known)) {
        return false;
    }
    decoder text = {.gpt2 = &self->gpt2,
                    .temperature = self->temperature,
                    .seed = self->seed,
                    .cache = model_new_cache(&self->gpt2, known + self->wanted - 1)};
    double began = console_seconds();
    int32_t token = 0;
    if (!decoder_read(&text, count ? prompt : end, known, &token)) {
        return false;
    }
    double prompted = console_seconds();

    bool done = true;
    for (int64_t i = 0; i < count && done; i++) {
        done = print(self, prompt[i]);
    }
    while (done && token != *end && (done = print(self, token)) && decoded + 1 < self->wanted) {
        done = self->eager ? decoder_read(&text, &token, 1, &token) : decoder_replay(&text, &token);
        decoded++;
    }
    tn_program_release(text.step);
    utf8_finish(&self->out);
    putchar('\n');
    fflush(stdout);
    if (done) {
        fprintf(stderr, "device: %s\nprompt: %" PRId64 " tokens, %.1f tokens/s\n",
                tn_device_name(self->gpt2.device), known, (double)known / (prompted - began));
    }
    if (done && decoded > 0) {
        fprintf(stderr, "decoding: %" PRId64 " tokens, %.1f tokens/s\n", decoded,
                (double)decoded / (console_seconds() - prompted));
    }
    return done;
}

/* Each token but the first is predicted from those before it, starting afresh whenever the context
 * is full. It goes a few tokens at a time, since each has a score for the whole vocabulary. */
static bool print_perplexity(const model *gpt2, const int32_t *tokens, int64_t count)
{
    enum { PIECE = 256 };
    int64_t scored = count - 1, capacity = scored < gpt2->context ? scored : gpt2->context;
    if (scored < 1) {
        return refuse("expected a text of 2 tokens or more, got %" PRId64, count);
    }
    kv_cache cache = model_new_cache(gpt2, capacity);
    double total = 0;
    bool done = true;
    for (int64_t at = 0, piece; at < scored && done; at += piece) {
        console_progress("scored", at, scored);
        cache.length %= capacity;
        piece = capacity - cache.length < PIECE ? capacity - cache.length : PIECE;
        piece = scored - at < piece ? scored - at : piece;

        tn_scope *scope = tn_scope_begin();
        tn_tensor *logits = model_logits(gpt2, model_read(gpt2, &cache, tokens + at, piece));
        tn_tensor *loss = tn_cross_entropy(logits, model_tokens(gpt2, tokens + at + 1, piece));
        tn_scalar mean = TN_FLOAT(0);
        done = tn_to_scalar(loss, &mean) == TN_OK && score_is_sound(mean);
        tn_scope_end(scope);
        total += mean.real * (double)piece;
    }
    console_progress("scored", scored, scored);
    if (done) {
        printf("device: %s\ntokens: %" PRId64 "\nperplexity: %.4f\n", tn_device_name(gpt2->device),
               count, exp(total / (double)scored));
    }
    return done;
}

static bool run(program *self)
{
    tn_device *device = tn_runtime_device(tn_runtime_default(), NULL);
    size_t length = strlen(self->prompt);
    char *contents = NULL;
    int32_t *tokens = NULL;
    int64_t count = 0;
    bool done =
        device && model_read_config(&self->gpt2, self->folder) &&
        vocabulary_read(&self->words, self->folder, self->gpt2.vocabulary) &&
        (!self->scored_file || (contents = read_text(self->scored_file, &length))) &&
        (tokens = tokenize(&self->words, contents ? contents : self->prompt, length, &count)) &&
        model_read_weights(&self->gpt2, self->folder, device, self->scheme) &&
        (contents ? print_perplexity(&self->gpt2, tokens, count) : generate(self, tokens, count));
    free(tokens);
    free(contents);
    vocabulary_release(&self->words);
    return done;
}

int main(int argc, char **argv)
{
    program self = {.prompt = "The old lighthouse keeper", .wanted = 64, .seed = 1};
    const char *scheme = NULL;
    const command_line line = {
        "gpt2",
        "Continues a text with GPT-2, on the config's device. --model is required.",
        {{"model", "DIR", "has config.json, model.safetensors, vocab.json and merges.txt",
          .text = &self.folder},
         {"prompt", "TEXT", "the text to continue", .text = &self.prompt},
         {"tokens", "N", "at most this many new tokens (64)", .count = &self.wanted},
         {"quantize", "SCHEME", "q8, q4, mxfp8, mxfp6 or mxfp4 for the matrices", .text = &scheme},
         {"temperature", "T", "above 0, draw each token at random (0: take the likeliest)",
          .real = &self.temperature},
         {"seed", "N", "of those draws (1)", .count = &self.seed},
         {"ids", "", "print the tokens' numbers instead of their text", .given = &self.numbers},
         {"eager", "", "run each op by itself, instead of a recorded step", .given = &self.eager},
         {"perplexity", "FILE", "score this text, and continue none", .text = &self.scored_file}}};
    flags_read(&line, argc, argv);
    if (scheme && !(self.scheme = tn_scheme_from_name(scheme))) {
        fprintf(stderr, "gpt2: --quantize: %s\n", tn_last_error());
        flags_refuse(&line);
    }
    if (!self.folder) {
        fputs("gpt2: expected --model DIR; ./dev gpt2 downloads a model and passes it\n", stderr);
        flags_refuse(&line);
    }

    tn_scope *scope = tn_scope_begin();
    bool done = run(&self);
    if (!done) {
        fprintf(stderr, "gpt2: %s\n", tn_last_error());
    }
    tn_scope_end(scope);
    return done ? 0 : 1;
}
