/* Continues a text with GPT-2, or scores one, on the device that the config picks. */
#include "driver/driver.h"
#include "model.h"

#include <stdio.h>
#include <stdlib.h>

static bool run(const request *asked, const char *folder, tn_scheme scheme)
{
    tn_device *device = tn_runtime_device(tn_runtime_default(), NULL);
    model gpt2 = {0};
    tokenizer rules = {0};
    int32_t *tokens = NULL;
    int64_t count = 0;
    bool done = device && model_read_config(&gpt2, folder) &&
                tokenizer_from_gpt2_files(&rules, folder, gpt2.vocabulary) &&
                (tokens = request_tokens(asked, &rules, gpt2.context, &count)) &&
                model_read_weights(&gpt2, folder, device, scheme);
    const language_model driven = model_interface(&gpt2);
    done = done && request_run(asked, &driven, &rules, tokens, count);
    free(tokens);
    tokenizer_release(&rules);
    return done;
}

int main(int argc, char **argv)
{
    request asked = REQUEST_DEFAULTS;
    const char *folder = NULL, *scheme_name = NULL;
    const command_line line = {
        "gpt2",
        "Continues a text with GPT-2, on the config's device. --model is required.",
        {{"model", "DIR", "has config.json, model.safetensors, vocab.json and merges.txt",
          .text = &folder},
         REQUEST_TEXT_FLAGS(asked),
         {"quantize", "SCHEME", "q8, q4, mxfp8, mxfp6 or mxfp4 for the matrices",
          .text = &scheme_name},
         REQUEST_MANNER_FLAGS(asked)}};
    flags_read(&line, argc, argv);
    const tn_scheme scheme = scheme_of_flag(&line, scheme_name);
    if (!folder) {
        fputs("gpt2: expected --model DIR; ./dev gpt2 downloads a model and passes it\n", stderr);
        flags_refuse(&line);
    }

    tn_scope *scope = tn_scope_begin();
    bool done = run(&asked, folder, scheme);
    if (!done) {
        fprintf(stderr, "gpt2: %s\n", tn_last_error());
    }
    tn_scope_end(scope);
    return done ? 0 : 1;
}
