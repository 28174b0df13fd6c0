/* What the programs do with a language model: they continue a text, or score one. */
#ifndef LANGUAGE_DRIVER_H
#define LANGUAGE_DRIVER_H

#include "flags.h"
#include "language_model.h"
#include "tokenizer/tokenizer.h"

/* What the command line asks for. */
typedef struct request {
    const char *prompt, *scored_file;
    int64_t wanted, seed;
    double temperature;
    bool numbers, eager;
    bool passes_end; /* a token that ends the text is one like any other */
} request;

#define REQUEST_DEFAULTS                                                                           \
    {                                                                                              \
        .prompt = "The old lighthouse keeper", .wanted = 64, .seed = 1                             \
    }

/* Rows of a command_line that fill a request: what to continue, and how. */
// clang-format off
#define REQUEST_TEXT_FLAGS(to)                                                                     \
    {"prompt", "TEXT", "the text to continue", .text = &(to).prompt},                              \
    {"tokens", "N", "at most this many new tokens (64)", .count = &(to).wanted}

#define REQUEST_MANNER_FLAGS(to)                                                                   \
    {"temperature", "T", "above 0, draw each token at random (0: take the likeliest)",             \
     .real = &(to).temperature},                                                                   \
    {"seed", "N", "of those draws (1)", .count = &(to).seed},                                      \
    {"ids", "", "print the tokens' numbers instead of their text", .given = &(to).numbers},        \
    {"eager", "", "run each op by itself, instead of a recorded step", .given = &(to).eager},      \
    {"perplexity", "FILE", "score this text, and continue none", .text = &(to).scored_file}
// clang-format on

/* The tokens of the prompt or of the scored file, for the caller to free. A request that does not
 * fit the model's context is refused here, before any weight is read. */
int32_t *request_tokens(const request *self, const tokenizer *rules, int64_t context,
                        int64_t *count);

/* Prints the text and its continuation, with the speed on stderr; or the perplexity. */
bool request_run(const request *self, const language_model *model, const tokenizer *rules,
                 const int32_t *tokens, int64_t count);

/* The scheme that --quantize names, or NONE without a name. An unknown one is wrong usage. */
tn_scheme scheme_of_flag(const command_line *line, const char *name);

#endif
