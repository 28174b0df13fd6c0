#include "load.h"
#include "weights.h"

#include <stdio.h>
#include <sys/stat.h>

static bool open_folder(model_files *self, const char *folder, model *llama, tokenizer *rules)
{
    const path where = path_in(folder, "config.json");
    json_t *config = read_json_object(where.text);
    bool done = config && (config_from_json(llama, &self->tensors, config) || blame(where.text));
    json_decref(config);

    const path index = path_in(folder, "model.safetensors.index.json");
    self->weights = path_in(folder, "model.safetensors");
    if (!exists(self->weights.text) && exists(index.text)) {
        self->weights = index;
    }
    return done && (self->file = tn_file_open(self->weights.text)) &&
           tokenizer_from_json(rules, folder, llama->vocabulary);
}

static bool open_gguf(model_files *self, const char *name, model *llama, tokenizer *rules)
{
    snprintf(self->weights.text, sizeof self->weights.text, "%s", name);
    self->file = tn_file_open(name);
    if (!self->file) {
        return false;
    }
    if (tn_file_format(self->file) != TN_FORMAT_GGUF) {
        return refuse("%s: expected a GGUF file; for safetensors, give the folder that also has "
                      "config.json and tokenizer.json",
                      name);
    }
    return (config_from_gguf(llama, &self->tensors, self->file) &&
            tokenizer_from_gguf(rules, self->file, llama->vocabulary)) ||
           blame(name);
}

bool model_files_open(model_files *self, const char *name, model *llama, tokenizer *rules)
{
    struct stat facts;
    bool is_folder = stat(name, &facts) == 0 && S_ISDIR(facts.st_mode);
    return is_folder ? open_folder(self, name, llama, rules) : open_gguf(self, name, llama, rules);
}

void model_files_close(model_files *self)
{
    tn_file_close(self->file);
}

/* Beside a product with this many weights, one more step costs nothing. So a model with such
 * matrices is not joined, and can use them where they lie in the file. */
enum { LARGE_MATRIX = 1 << 23 };

bool model_files_read(const model_files *self, model *llama, tn_quantization quantization)
{
    source from = {.path = self->weights.text,
                   .file = self->file,
                   .device = llama->device,
                   .quantization = quantization,
                   .joins = llama->width * llama->mlp_width < LARGE_MATRIX};
    if (!source_start(&from)) {
        return false;
    }
    weights_read(llama, &self->tensors, &from);
    return source_finish(&from);
}
