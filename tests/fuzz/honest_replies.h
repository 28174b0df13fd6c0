/* What the helper of a small backend would reply. It has two devices, a few kernels, groups, device
 * graphs and two custom ops. */
#ifndef TESTS_FUZZ_HONEST_REPLIES_H
#define TESTS_FUZZ_HONEST_REPLIES_H

#include "isolate/proxy/replies.h"

enum { STATUS_WORDS = 3 }; /* with which a reply starts: TN_OK and a short text */

void put_honest_reply(writer *to, request_kind kind, reader request);

#endif
