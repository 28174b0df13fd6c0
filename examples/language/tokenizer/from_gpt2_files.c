/* GPT-2's tokenizer, from vocab.json and merges.txt. */
#include "files.h"
#include "json_tokens.h"
#include "tokenizer.h"

#include <stdlib.h>
#include <string.h>

static bool read_tokens(tokenizer *self, json_t *numbers)
{
    if (!vocabulary_add_all(&self->words, numbers)) {
        return false;
    }
    for (int byte = 0; byte < 0x100; byte++) {
        if (self->words.of_byte[byte] == NO_TOKEN) {
            return refuse("expected a token for each byte, got none for 0x%02X", byte);
        }
    }
    /* A new text starts as it would after the end of another. */
    self->begin = tokenizer_find(self, END_OF_TEXT);
    return self->begin == NO_TOKEN ||
           (tokenizer_add_token(self, self->begin, span_of(END_OF_TEXT), (added_token){0}) &&
            tokenizer_add_end(self, self->begin));
}

static bool read_merges(vocabulary *words, const char *name)
{
    size_t length = 0, number = 0;
    char *text = read_text(name, &length), *rest = text;
    bool done = text && (strlen(text) == length || refuse("%s: expected text", name));
    for (char *line; done && (line = strsep(&rest, "\n"));) {
        line[strcspn(line, "\r")] = '\0';
        bool is_version = ++number == 1 && strncmp(line, "#version", strlen("#version")) == 0;
        done = *line == '\0' || is_version || vocabulary_add_merge_line(words, span_of(line)) ||
               refuse("%s:%zu: %s", name, number, tn_last_error());
    }
    free(text);
    vocabulary_finish(words);
    return done;
}

bool tokenizer_from_gpt2_files(tokenizer *self, const char *folder, int64_t size)
{
    path where = path_in(folder, "vocab.json");
    json_t *numbers = read_json_object(where.text);
    bool done = numbers && tokenizer_start(self, ALPHABET_BYTES, size) &&
                (read_tokens(self, numbers) || blame(where.text));
    json_decref(numbers);
    return done && read_merges(&self->words, path_in(folder, "merges.txt").text) &&
           tokenizer_add_pattern(self, GPT2_WORDS);
}
