/* A tokenizer from a Hugging Face folder's tokenizer.json. A stage or an option that would give
 * other tokens than these rules can is refused by name. */
#include "files.h"
#include "json_tokens.h"
#include "normalize.h"
#include "tokenizer.h"

#include <string.h>

#define MARK_AS_JSON "\"\\u2581\""

static bool is_type(const json_t *stage, const char *type)
{
    return strcmp(text_in(stage, "type"), type) == 0;
}

static bool unsupported(const char *what, const json_t *stage)
{
    return refuse("unsupported %s %s", what, excerpt_of(json_object_get(stage, "type")).text);
}

typedef bool (*stage_reader)(tokenizer *self, const json_t *stage);

/* A stage is null, or one step, or a Sequence with its steps under `list`. */
static bool read_steps(tokenizer *self, const json_t *stage, const char *list, stage_reader read)
{
    if (!is_type(stage, "Sequence")) {
        return !stage || json_is_null(stage) || read(self, stage);
    }
    const json_t *steps = json_object_get(stage, list);
    bool done = json_is_array(steps) || refuse("expected a Sequence to have a list \"%s\"", list);
    for (size_t i = 0; i < json_array_size(steps) && done; i++) {
        done = read_steps(self, json_array_get(steps, i), list, read);
    }
    return done;
}

static bool read_normalizer(tokenizer *self, const json_t *step)
{
    if (is_type(step, "NFC")) {
        self->normalizer.composes = true;
        return normalize_can_compose();
    }
    if (is_type(step, "Prepend")) {
        self->normalizer.adds_space = true;
        return expect_value(step, "prepend", MARK_AS_JSON);
    }
    if (is_type(step, "Replace")) {
        self->normalizer.marks_spaces = true;
        return expect_value(step, "pattern", "{\"String\": \" \"}") &&
               expect_value(step, "content", MARK_AS_JSON);
    }
    return unsupported("normalizer", step);
}

static bool read_metaspace(tokenizer *self, const json_t *step)
{
    const char *scheme = text_in(step, "prepend_scheme");
    if (self->pattern_count > 0 || self->marks_spaces) {
        return refuse("expected the pre-tokenizer \"Metaspace\" to be the first");
    }
    self->marks_spaces = true;
    if (json_is_false(json_object_get(step, "add_prefix_space")) || strcmp(scheme, "never") == 0) {
        self->prefix = PREFIX_NONE;
    } else if (strcmp(scheme, "first") == 0) {
        self->prefix = PREFIX_FIRST_PART;
    } else if (expect_value(step, "prepend_scheme", "\"always\"")) {
        self->prefix = PREFIX_EACH_PART;
    } else {
        return false;
    }
    return expect_value(step, "replacement", MARK_AS_JSON) &&
           (json_is_false(json_object_get(step, "split")) ||
            tokenizer_add_pattern(self, SPACE_MARK "[^" SPACE_MARK "]*"));
}

static bool read_pre_tokenizer(tokenizer *self, const json_t *step)
{
    if (self->words.alphabet == ALPHABET_BYTES) {
        return refuse("expected the pre-tokenizer \"ByteLevel\" to be the last");
    }
    if (is_type(step, "ByteLevel")) {
        self->words.alphabet = ALPHABET_BYTES;
        return expect_value(step, "add_prefix_space", "false") &&
               (json_is_false(json_object_get(step, "use_regex")) ||
                tokenizer_add_pattern(self, GPT2_WORDS));
    }
    if (is_type(step, "Digits")) {
        bool singly = json_is_true(json_object_get(step, "individual_digits"));
        return tokenizer_add_pattern(self, singly ? "\\p{N}" : "\\p{N}+");
    }
    if (is_type(step, "Split")) {
        const char *pattern = text_in(json_object_get(step, "pattern"), "Regex");
        return (*pattern || refuse("expected the pre-tokenizer \"Split\" to have a \"Regex\"")) &&
               expect_value(step, "behavior", "\"Isolated\"") &&
               tokenizer_add_pattern(self, pattern);
    }
    return is_type(step, "Metaspace") ? read_metaspace(self, step)
                                      : unsupported("pre-tokenizer", step);
}

static span span_of_json(const json_t *text)
{
    return json_is_string(text) ? (span){json_string_value(text), json_string_length(text)}
                                : span_of("");
}

/* Older files hold a merge as one string, and newer ones as two. */
static bool read_merges(vocabulary *words, const json_t *merges)
{
    for (size_t i = 0; i < json_array_size(merges); i++) {
        const json_t *each = json_array_get(merges, i);
        bool added = json_array_size(each) == 2
                         ? vocabulary_add_merge(words, span_of_json(json_array_get(each, 0)),
                                                span_of_json(json_array_get(each, 1)))
                         : vocabulary_add_merge_line(words, span_of_json(each));
        if (!added) {
            return refuse("merge %zu: %s", i, tn_last_error());
        }
    }
    vocabulary_finish(words);
    return true;
}

static bool read_model(tokenizer *self, const json_t *model)
{
    json_t *numbers = json_object_get(model, "vocab");
    const json_t *merges = json_object_get(model, "merges");
    if (has_value(model, "type") && !is_type(model, "BPE")) {
        return unsupported("tokenizer model", model);
    }
    if (!json_is_object(numbers) || !json_is_array(merges)) {
        return refuse("expected \"model\" to have a \"vocab\" and \"merges\"");
    }
    if (!expect_value(model, "continuing_subword_prefix", "\"\"") ||
        !expect_value(model, "end_of_word_suffix", "\"\"") ||
        (json_number_value(json_object_get(model, "dropout")) != 0 &&
         !expect_value(model, "dropout", "null")) ||
        !vocabulary_add_all(&self->words, numbers) || !read_merges(&self->words, merges)) {
        return false;
    }
    if (self->words.alphabet == ALPHABET_CHARACTERS &&
        !json_is_true(json_object_get(model, "byte_fallback"))) {
        memset(self->words.of_byte, NO_TOKEN, sizeof self->words.of_byte);
    }
    if (*text_in(model, "unk_token")) {
        self->unknown = tokenizer_find(self, text_in(model, "unk_token"));
    }
    self->joins_unknown = json_is_true(json_object_get(model, "fuse_unk"));
    self->takes_whole_words = json_is_true(json_object_get(model, "ignore_merges"));
    return true;
}

static bool read_added_tokens(tokenizer *self, const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *each = json_array_get(list, i), *text = json_object_get(each, "content");
        const added_token manner = {.normalized = json_is_true(json_object_get(each, "normalized")),
                                    .strips_left = json_is_true(json_object_get(each, "lstrip")),
                                    .strips_right = json_is_true(json_object_get(each, "rstrip"))};
        int32_t number = NO_TOKEN;
        if (!vocabulary_read_number(&self->words, json_object_get(each, "id"), "id", &number) ||
            !expect_value(each, "single_word", "false") ||
            !tokenizer_add_token(self, number, span_of_json(text), manner)) {
            return refuse("added token %s: %s", excerpt_of(text).text, tn_last_error());
        }
    }
    return true;
}

/* Only what a template puts before the text counts, since a prompt is not at its end. */
static bool read_post_processor(tokenizer *self, const json_t *step)
{
    if (!is_type(step, "TemplateProcessing")) {
        return is_type(step, "ByteLevel") || unsupported("post-processor", step);
    }
    const json_t *parts = json_object_get(step, "single");
    const json_t *first = json_object_get(json_array_get(parts, 0), "SpecialToken");
    if (!first) {
        return true;
    }
    const json_t *known = json_object_get(step, "special_tokens");
    const json_t *numbers = json_object_get(json_object_get(known, text_in(first, "id")), "ids");
    if (json_array_size(numbers) != 1 || !has_value(json_array_get(parts, 1), "Sequence")) {
        return refuse("expected the post-processor to put at most one token before a text");
    }
    self->adds_begin = true;
    return vocabulary_read_number(&self->words, json_array_get(numbers, 0), "ids", &self->begin);
}

static bool read_rules(tokenizer *self, const json_t *file)
{
    return read_steps(self, json_object_get(file, "normalizer"), "normalizers", read_normalizer) &&
           read_steps(self, json_object_get(file, "pre_tokenizer"), "pretokenizers",
                      read_pre_tokenizer) &&
           read_model(self, json_object_get(file, "model")) &&
           read_added_tokens(self, json_object_get(file, "added_tokens")) &&
           read_steps(self, json_object_get(file, "post_processor"), "processors",
                      read_post_processor);
}

/* A token is named by its text, or by an object with that as its "content". */
static int32_t named_token(const tokenizer *self, const json_t *config, const char *key)
{
    const json_t *value = json_object_get(config, key);
    const char *text = json_is_object(value) ? text_in(value, "content") : text_in(config, key);
    return *text ? tokenizer_find(self, text) : NO_TOKEN;
}

static bool read_token_names(tokenizer *self, const json_t *config)
{
    if (self->begin == NO_TOKEN) {
        self->begin = named_token(self, config, "bos_token");
    }
    const json_t *adds = json_object_get(config, "add_bos_token");
    self->adds_begin = json_is_boolean(adds) ? json_is_true(adds) : self->adds_begin;
    if (self->adds_begin && self->begin == NO_TOKEN) {
        return refuse("expected \"bos_token\" to be a token, since \"add_bos_token\" is true");
    }
    return tokenizer_add_end(self, named_token(self, config, "eos_token"));
}

static bool read_token_numbers(tokenizer *self, const json_t *config)
{
    const json_t *ends = json_object_get(config, "eos_token_id");
    size_t count = json_is_array(ends) ? json_array_size(ends) : has_value(config, "eos_token_id");
    for (size_t i = 0; i < count; i++) {
        const json_t *each = json_is_array(ends) ? json_array_get(ends, i) : ends;
        int32_t end = NO_TOKEN;
        if (!vocabulary_read_number(&self->words, each, "eos_token_id", &end) ||
            !tokenizer_add_end(self, end)) {
            return false;
        }
    }
    return self->begin != NO_TOKEN || !has_value(config, "bos_token_id") ||
           vocabulary_read_number(&self->words, json_object_get(config, "bos_token_id"),
                                  "bos_token_id", &self->begin);
}

static bool read_file(tokenizer *self, const char *name, stage_reader read)
{
    json_t *contents = read_json_object(name);
    bool done = contents && (read(self, contents) || blame(name));
    json_decref(contents);
    return done;
}

static bool read_file_if_there(tokenizer *self, const char *name, stage_reader read)
{
    return !exists(name) || read_file(self, name, read);
}

bool tokenizer_from_json(tokenizer *self, const char *folder, int64_t size)
{
    return tokenizer_start(self, ALPHABET_CHARACTERS, size) &&
           read_file(self, path_in(folder, "tokenizer.json").text, read_rules) &&
           read_file_if_there(self, path_in(folder, "tokenizer_config.json").text,
                              read_token_names) &&
           read_file_if_there(self, path_in(folder, "generation_config.json").text,
                              read_token_numbers) &&
           read_file_if_there(self, path_in(folder, "config.json").text, read_token_numbers);
}
