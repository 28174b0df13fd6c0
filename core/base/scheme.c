#include "base/scheme.h"
#include "base/error.h"
#include "base/spelling.h"

#include <inttypes.h>

#define ROW(id, text, number, its_bits, its_values, its_scales)                                    \
    [number] = {                                                                                   \
        .name = #text, .bits = (its_bits), .values = TN_##its_values, .scales = TN_##its_scales},
#define LISTED(id, text, ...) " " #text

const scheme_traits scheme_table[TN_SCHEME_COUNT] = {{.name = "none"}, TN_SCHEME_TABLE(ROW)};

const char *tn_scheme_name(tn_scheme scheme)
{
    return scheme_table[(uint32_t)scheme < TN_SCHEME_COUNT ? scheme : TN_SCHEME_NONE].name;
}

tn_scheme tn_scheme_from_name(const char *name)
{
    for (tn_scheme scheme = 1; name && scheme < TN_SCHEME_COUNT; scheme++) {
        if (same_word(name, scheme_table[scheme].name)) {
            return scheme;
        }
    }
    error_set(TN_ERR_INVALID_ARGUMENT,
              "unknown scheme '%s'; expected one of" TN_SCHEME_TABLE(LISTED), name ? name : "");
    return TN_SCHEME_NONE;
}

tn_status scheme_check(tn_scheme scheme, int64_t block)
{
    if (scheme == TN_SCHEME_NONE || (uint32_t)scheme >= TN_SCHEME_COUNT) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "expected one of the schemes" TN_SCHEME_TABLE(LISTED) ", got the number %d",
                    (int)scheme);
    }
    if (block < 0) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected a block of 0 or more elements, got %" PRId64,
                    block);
    }
    return TN_OK;
}
