/* Continues a text with a model of the Llama family, or scores one, on the config's device. */
#include "driver/driver.h"
#include "load/load.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What the command line says about the model. */
typedef struct settings {
    const char *name;
    tn_quantization quantization;
    tn_dtype cache_dtype; /* or NONE */
    int64_t context;      /* or 0 */
} settings;

/* A GGUF file gets the cache that its other readers give it, and so does a model whose weights are
 * rounded anyway. A folder's results are those of f32. */
static tn_dtype usual_cache_dtype(const settings *chosen, const model_files *files,
                                  tn_device *device)
{
    bool is_rounded = chosen->quantization.scheme || tn_file_format(files->file) == TN_FORMAT_GGUF;
    return is_rounded && (tn_device_dtype_usage(device, TN_F16) & TN_USAGE_ARITHMETIC) ? TN_F16
                                                                                       : TN_F32;
}

static bool apply(const settings *chosen, const model_files *files, model *llama)
{
    if (chosen->context > llama->context) {
        return refuse("--context: expected at most the model's %" PRId64 ", got %" PRId64,
                      llama->context, chosen->context);
    }
    llama->context = chosen->context ? chosen->context : llama->context;
    llama->cache_dtype =
        chosen->cache_dtype ? chosen->cache_dtype : usual_cache_dtype(chosen, files, llama->device);
    return true;
}

static bool run(const request *asked, const settings *chosen)
{
    model llama = {.device = tn_runtime_device(tn_runtime_default(), NULL)};
    model_files files = {0};
    tokenizer rules = {0};
    int32_t *tokens = NULL;
    int64_t count = 0;
    bool done = llama.device && model_files_open(&files, chosen->name, &llama, &rules) &&
                apply(chosen, &files, &llama) &&
                (tokens = request_tokens(asked, &rules, llama.context, &count)) &&
                model_files_read(&files, &llama, chosen->quantization);
    model_files_close(&files);
    const language_model driven = model_interface(&llama);
    done = done && request_run(asked, &driven, &rules, tokens, count);
    free(tokens);
    tokenizer_release(&rules);
    return done;
}

static tn_dtype cache_dtype_of_flag(const command_line *line, const char *name)
{
    tn_dtype dtype = name ? tn_dtype_from_name(name) : TN_DTYPE_NONE;
    if (name && dtype != TN_F32 && dtype != TN_F16 && dtype != TN_BF16) {
        fprintf(stderr, "llama: --cache: expected f32, f16 or bf16, got '%s'\n", name);
        flags_refuse(line);
    }
    return dtype;
}

static tn_quantization quantization_of_flags(const command_line *line, const char *scheme,
                                             int64_t bits, int64_t block_size)
{
    if (bits > 8 || (!scheme && (bits || block_size))) {
        fputs(scheme ? "llama: --bits: expected at most 8\n"
                     : "llama: expected --quantize with --bits and --block\n",
              stderr);
        flags_refuse(line);
    }
    return (tn_quantization){.size = sizeof(tn_quantization),
                             .scheme = scheme_of_flag(line, scheme),
                             .block = block_size ? block_size : TN_DEFAULT_BLOCK,
                             .bits = (int32_t)bits};
}

int main(int argc, char **argv)
{
    request asked = REQUEST_DEFAULTS;
    settings chosen = {0};
    const char *scheme = NULL, *cache = NULL;
    int64_t bits = 0, block_size = 0;
    const command_line line = {
        "llama",
        "Continues a text with a Llama, Mistral or Qwen2 model, on the config's device.\n"
        "--model is required.",
        {{"model", "PATH", "a GGUF file, or a Hugging Face folder", .text = &chosen.name},
         REQUEST_TEXT_FLAGS(asked),
         {"quantize", "SCHEME", "q8, q4, mxfp8, mxfp6, mxfp4, centered, affine, nested or nl4",
          .text = &scheme},
         {"bits", "N", "of a value in centered, affine or nested (4)", .count = &bits},
         {"block", "N", "the values that share a scale (32)", .count = &block_size},
         {"cache", "DTYPE", "f32, f16 or bf16 (f16 for GGUF and with --quantize, else f32)",
          .text = &cache},
         {"context", "N", "a smaller context than the model's", .count = &chosen.context},
         {"no-stop", "", "go on after a token that ends the text", .given = &asked.passes_end},
         REQUEST_MANNER_FLAGS(asked)}};
    flags_read(&line, argc, argv);
    chosen.quantization = quantization_of_flags(&line, scheme, bits, block_size);
    chosen.cache_dtype = cache_dtype_of_flag(&line, cache);
    if (!chosen.name) {
        fputs("llama: expected --model PATH; ./dev llama downloads a model and passes it\n",
              stderr);
        flags_refuse(&line);
    }

    tn_scope *scope = tn_scope_begin();
    bool done = run(&asked, &chosen);
    if (!done) {
        fprintf(stderr, "llama: %s\n", tn_last_error());
    }
    tn_scope_end(scope);
    return done ? 0 : 1;
}
