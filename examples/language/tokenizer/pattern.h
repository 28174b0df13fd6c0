/* The regular expressions that cut a text into words. */
#ifndef LANGUAGE_PATTERN_H
#define LANGUAGE_PATTERN_H

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* GPT-2's words: a contraction; letters, digits or other signs, with one space before them; or
 * white space, less the last if a word follows. */
#define GPT2_WORDS "'(?:[stmd]|re|ve|ll)| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+"

/* Compiles a pattern as tokenizer.json writes it, or records why it cannot. */
pcre2_code *pattern_compile(const char *pattern);

#endif
