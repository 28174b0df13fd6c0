/* Reads a model from a GGUF file, or from the folder that Hugging Face keeps for it. */
#ifndef LLAMA_LOAD_H
#define LLAMA_LOAD_H

#include "config.h"
#include "files.h"
#include "tokenizer/tokenizer.h"

/* Start with all zeros. */
typedef struct model_files {
    path weights;
    tn_file *file;
    layout tensors;
} model_files;

/* Reads all but the weights. Close the files and release the tokenizer after a failure too. */
bool model_files_open(model_files *self, const char *name, model *llama, tokenizer *rules);
void model_files_close(model_files *self);

/* Reads the weights onto the model's device, in the caller's scope. Unless the scheme is NONE, the
 * matrices are quantized. */
bool model_files_read(const model_files *self, model *llama, tn_quantization quantization);

#endif
