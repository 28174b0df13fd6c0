#include "vocabulary.h"
#include "files.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The files spell each byte as a visible character: itself if it is one in Latin-1, else the next
 * free one from U+0100. */
enum { LETTERS = 0x100 + 68 };

static void make_alphabet(int byte_of[LETTERS])
{
    for (int byte = 0, spare = 0x100; byte < 0x100; byte++) {
        bool visible = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
        byte_of[byte] = -1;
        byte_of[visible ? byte : spare++] = byte;
    }
}

/* Jansson has checked that the spelling is UTF-8. What is not in the alphabet stands for itself. */
static bool unspell(const char *spelling, const int *byte_of, token_bytes *token)
{
    token->bytes = allocate(strlen(spelling), 1);
    for (const unsigned char *at = (const void *)spelling; token->bytes && *at; at++) {
        int letter = (*at & 0xE0) == 0xC0 ? (*at & 0x1F) << 6 | (at[1] & 0x3F) : LETTERS;
        bool spelled = letter < LETTERS && byte_of[letter] >= 0;
        token->bytes[token->length++] = (char)(spelled ? byte_of[letter] : *at);
        at += spelled;
    }
    return token->bytes != NULL;
}

static bool read_tokens(vocabulary *self, json_t *numbers)
{
    int byte_of[LETTERS];
    make_alphabet(byte_of);
    memset(self->of_byte, -1, sizeof self->of_byte);
    for (void *at = json_object_iter(numbers); at; at = json_object_iter_next(numbers, at)) {
        const json_t *value = json_object_iter_value(at);
        int64_t number = json_is_integer(value) ? json_integer_value(value) : -1;
        if (number < 0 || number >= self->size || self->tokens[number].bytes) {
            return refuse("expected each token to have its own number below the model's %" PRId64
                          "; use the file that came with the model",
                          self->size);
        }
        token_bytes *token = &self->tokens[number];
        if (!unspell(json_object_iter_key(at), byte_of, token)) {
            return false;
        }
        if (token->length == 1) {
            self->of_byte[(unsigned char)token->bytes[0]] = (int32_t)number;
        }
    }
    for (int byte = 0; byte < 0x100; byte++) {
        if (self->of_byte[byte] < 0) {
            return refuse("expected a token for each byte, got none for 0x%02X", byte);
        }
    }
    return true;
}

static int32_t number_of(const json_t *numbers, const char *spelling)
{
    const json_t *value = json_object_get(numbers, spelling);
    return value ? (int32_t)json_integer_value(value) : -1;
}

/* A line is two tokens with a space between them. */
static bool read_merge(char *line, const json_t *numbers, merge *out)
{
    char *space = strchr(line, ' ');
    if (!space || space == line || space[1] == '\0') {
        return false;
    }
    *space = '\0';
    out->left = number_of(numbers, line);
    out->right = number_of(numbers, space + 1);
    memmove(space, space + 1, strlen(space + 1) + 1);
    out->merged = number_of(numbers, line);
    return out->left >= 0 && out->right >= 0 && out->merged >= 0;
}

static int by_pair(const void *first, const void *second)
{
    const merge *a = first, *b = second;
    return a->left != b->left ? a->left - b->left : a->right - b->right;
}

static bool read_merges(vocabulary *self, const char *name, const json_t *numbers)
{
    size_t length = 0, rank = 0;
    char *text = read_text(name, &length), *rest = text;
    self->merges = text ? allocate(length / strlen("a b") + 1, sizeof(merge)) : NULL;
    bool done = self->merges && (strlen(text) == length || refuse("%s: expected text", name));
    for (char *line; done && (line = strsep(&rest, "\n"));) {
        line[strcspn(line, "\r")] = '\0';
        merge next = {.rank = ++rank};
        if (*line == '\0' || (rank == 1 && strncmp(line, "#version", strlen("#version")) == 0)) {
            continue;
        }
        if (read_merge(line, numbers, &next)) {
            self->merges[self->merge_count++] = next;
        } else {
            done = refuse("%s:%zu: expected two tokens of vocab.json that make a third; use the "
                          "files that came with the model",
                          name, rank);
        }
    }
    free(text);
    if (done) {
        qsort(self->merges, self->merge_count, sizeof(merge), by_pair);
    }
    return done;
}

bool vocabulary_read(vocabulary *self, const char *folder, int64_t size)
{
    path where = path_in(folder, "vocab.json");
    json_t *numbers = read_json_object(where.text);
    *self = (vocabulary){.size = size, .end_of_text = number_of(numbers, END_OF_TEXT)};
    self->tokens = numbers ? allocate((size_t)size, sizeof(token_bytes)) : NULL;
    bool done = self->tokens && (read_tokens(self, numbers) || blame(where.text)) &&
                read_merges(self, path_in(folder, "merges.txt").text, numbers);
    json_decref(numbers);
    return done;
}

void vocabulary_release(vocabulary *self)
{
    for (int64_t i = 0; self->tokens && i < self->size; i++) {
        free(self->tokens[i].bytes);
    }
    free(self->tokens);
    free(self->merges);
}

const merge *vocabulary_merge(const vocabulary *self, int32_t left, int32_t right)
{
    const merge pair = {.left = left, .right = right};
    return bsearch(&pair, self->merges, self->merge_count, sizeof pair, by_pair);
}
