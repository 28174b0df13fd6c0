/* A tokenizer from a GGUF file's metadata. */
#include "files.h"
#include "json_tokens.h"
#include "metadata.h"
#include "tokenizer.h"

#include <inttypes.h>
#include <string.h>

#define KEY(name) "tokenizer.ggml." name

/* The words of Llama 3 and of Qwen 2 differ only in how many digits a number may have. */
#define WORDS_WITH(number)                                                                         \
    "(?i:'(?:[stmd]|re|ve|ll))|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|" number                              \
    "| ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"

/* Mistral's later models also end a word where a capital follows a small letter. */
#define UPPER "[\\p{Lu}\\p{Lt}\\p{Lm}\\p{Lo}\\p{M}]"
#define LOWER "[\\p{Ll}\\p{Lm}\\p{Lo}\\p{M}]"
#define TEKKEN_WORDS                                                                               \
    "[^\\r\\n\\p{L}\\p{N}]?" UPPER "*" LOWER "+|[^\\r\\n\\p{L}\\p{N}]?" UPPER "+" LOWER "*|\\p{N}" \
    "| ?[^\\s\\p{L}\\p{N}]+[\\r\\n/]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"

/* The file only names its pre-tokenizer. */
typedef struct pre_tokenizer {
    const char *names[3], *patterns[4];
    bool takes_whole_words, adds_begin;
} pre_tokenizer;

static const pre_tokenizer PRE_TOKENIZERS[] = {
    {.names = {"default"}, .patterns = {"[\\p{P}$+<=>^~|]+", GPT2_WORDS, "\\p{N}+", "[0-9]{3}"}},
    {.names = {"gpt-2"}, .patterns = {GPT2_WORDS}},
    {.names = {"smollm"}, .patterns = {"\\p{N}", GPT2_WORDS}},
    {.names = {"qwen2", "deepseek-r1-qwen"}, .patterns = {WORDS_WITH("\\p{N}")}},
    {.names = {"llama-bpe", "llama3", "llama-v3"},
     .patterns = {WORDS_WITH("\\p{N}{1,3}")},
     .takes_whole_words = true,
     .adds_begin = true},
    {.names = {"tekken"},
     .patterns = {TEKKEN_WORDS},
     .takes_whole_words = true,
     .adds_begin = true},
};

/* The values of tokenizer.ggml.token_type that are not ordinary tokens. */
enum { TYPE_UNKNOWN = 2, TYPE_CONTROL = 3, TYPE_USER_DEFINED = 4, TYPE_UNUSED = 5 };

static const pre_tokenizer *pre_tokenizer_named(const char *name)
{
    for (size_t i = 0; i < sizeof PRE_TOKENIZERS / sizeof *PRE_TOKENIZERS; i++) {
        const pre_tokenizer *each = &PRE_TOKENIZERS[i];
        for (size_t j = 0; j < sizeof each->names / sizeof *each->names && each->names[j]; j++) {
            if (strcmp(each->names[j], name) == 0) {
                return each;
            }
        }
    }
    return NULL;
}

static span string_at(const tn_metadata_array *array, int64_t index)
{
    return (span){array->strings[index], (size_t)array->lengths[index]};
}

static bool read_token(tokenizer *self, int64_t number, span spelling, int32_t type)
{
    switch (type) {
    case TYPE_UNKNOWN:
    case TYPE_CONTROL:
    case TYPE_USER_DEFINED:
        return tokenizer_add_token(self, number, spelling, (added_token){0});
    case TYPE_UNUSED:
        return true;
    default:
        return vocabulary_add(&self->words, number, spelling);
    }
}

static bool read_tokens(tokenizer *self, const tn_file *file)
{
    tn_metadata_array tokens, types = {0};
    bool done = metadata_array(file, KEY("tokens"), TN_DTYPE_NONE, self->words.size, &tokens) &&
                (!tn_file_metadata(file, KEY("token_type")) ||
                 metadata_array(file, KEY("token_type"), TN_I32, tokens.count, &types));
    for (int64_t i = 0; done && i < tokens.count; i++) {
        int32_t type = types.numbers ? ((const int32_t *)types.numbers)[i] : 0;
        done = read_token(self, i, string_at(&tokens, i), type);
    }
    return done;
}

static bool read_byte_level(tokenizer *self, const tn_file *file, const json_t *keys)
{
    const pre_tokenizer *pre = pre_tokenizer_named(text_in(keys, KEY("pre")));
    if (!pre) {
        return refuse("unsupported pre-tokenizer: expected \"%s\" to be gpt-2, smollm, llama-bpe, "
                      "qwen2, tekken or default, got %s",
                      KEY("pre"), excerpt_of(json_object_get(keys, KEY("pre"))).text);
    }
    self->takes_whole_words = pre->takes_whole_words;
    self->adds_begin = pre->adds_begin;
    for (size_t i = 0; i < sizeof pre->patterns / sizeof *pre->patterns && pre->patterns[i]; i++) {
        if (!tokenizer_add_pattern(self, pre->patterns[i])) {
            return false;
        }
    }
    tn_metadata_array merges;
    if (!read_tokens(self, file) ||
        !metadata_array(file, KEY("merges"), TN_DTYPE_NONE, -1, &merges)) {
        return false;
    }
    for (int64_t i = 0; i < merges.count; i++) {
        if (!vocabulary_add_merge_line(&self->words, string_at(&merges, i))) {
            return refuse("\"%s\", element %" PRId64 ": %s", KEY("merges"), i, tn_last_error());
        }
    }
    vocabulary_finish(&self->words);
    return true;
}

static bool read_number(const tokenizer *self, const json_t *keys, const char *key, int32_t *token)
{
    return !has_value(keys, key) ||
           vocabulary_read_number(&self->words, json_object_get(keys, key), key, token);
}

static bool read_sentencepiece(tokenizer *self, const tn_file *file, const json_t *keys)
{
    self->words.scored = true;
    self->normalizer.marks_spaces = true;
    self->normalizer.adds_space = !json_is_false(json_object_get(keys, KEY("add_space_prefix")));
    self->joins_unknown = true;
    self->adds_begin = true;
    tn_metadata_array scores;
    if (!expect_value(keys, KEY("remove_extra_whitespaces"), "false") || !read_tokens(self, file) ||
        !metadata_array(file, KEY("scores"), TN_F32, self->words.size, &scores)) {
        return false;
    }
    for (int64_t i = 0; i < scores.count; i++) {
        self->words.tokens[i].score = ((const float *)scores.numbers)[i];
    }
    self->begin = tokenizer_find(self, "<s>");
    self->unknown = tokenizer_find(self, "<unk>");
    return read_number(self, keys, KEY("unknown_token_id"), &self->unknown);
}

/* A file has keys for few tokens that end a text, so the usual others are known by their names. */
static bool read_ends(tokenizer *self, const json_t *keys)
{
    static const char *const numbered[] = {KEY("eos_token_id"), KEY("eot_token_id"),
                                           KEY("eom_token_id")};
    static const char *const named[] = {"</s>",       END_OF_TEXT,  "<|end_of_text|>",
                                        "<|eot_id|>", "<|eom_id|>", "<|im_end|>"};
    bool done = true;
    for (size_t i = 0; i < sizeof numbered / sizeof *numbered && done; i++) {
        int32_t end = NO_TOKEN;
        done = read_number(self, keys, numbered[i], &end) && tokenizer_add_end(self, end);
    }
    for (size_t i = 0; i < sizeof named / sizeof *named && done; i++) {
        int32_t end = tokenizer_find(self, named[i]);
        done = end == NO_TOKEN || !self->words.tokens[end].literal || tokenizer_add_end(self, end);
    }
    return done;
}

static bool read_begin(tokenizer *self, const json_t *keys)
{
    const json_t *adds = json_object_get(keys, KEY("add_bos_token"));
    self->adds_begin = json_is_boolean(adds) ? json_is_true(adds) : self->adds_begin;
    return read_number(self, keys, KEY("bos_token_id"), &self->begin) &&
           (!self->adds_begin || self->begin != NO_TOKEN ||
            refuse("expected \"%s\", since each text starts with that token", KEY("bos_token_id")));
}

static bool read_model(tokenizer *self, const tn_file *file, const json_t *keys, int64_t size)
{
    const char *model = text_in(keys, KEY("model"));
    if (strcmp(model, "gpt2") == 0) {
        return tokenizer_start(self, ALPHABET_BYTES, size) && read_byte_level(self, file, keys);
    }
    if (strcmp(model, "llama") == 0) {
        return tokenizer_start(self, ALPHABET_CHARACTERS, size) &&
               read_sentencepiece(self, file, keys);
    }
    return refuse("unsupported tokenizer: expected \"%s\" to be gpt2 or llama, got %s",
                  KEY("model"), excerpt_of(json_object_get(keys, KEY("model"))).text);
}

bool tokenizer_from_gguf(tokenizer *self, const tn_file *file, int64_t size)
{
    json_t *keys = metadata_as_json(file, KEY(""));
    bool done = keys && read_model(self, file, keys, size) && read_begin(self, keys) &&
                read_ends(self, keys);
    json_decref(keys);
    return done;
}
