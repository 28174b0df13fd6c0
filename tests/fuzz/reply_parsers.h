/* Whatever a helper sends is nonsense, or keeps every promise that the proxy relies on. */
#ifndef TESTS_FUZZ_REPLY_PARSERS_H
#define TESTS_FUZZ_REPLY_PARSERS_H

#include "harness.h"

/* Takes the bytes as a series of messages, and gives each reply to every parser. */
void parse_replies(const uint8_t *data, size_t size);

#endif
