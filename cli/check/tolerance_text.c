#include "check/tolerance_text.h"

#include <stdio.h>
#include <string.h>
#include <tenon/tolerance.h>

static void add_part(tolerance_text *to, double eps, const char *of)
{
    size_t used = strlen(to->text);
    if (eps > 0) {
        snprintf(to->text + used, sizeof to->text - used, "%s%g eps%s", used ? " + " : "", eps, of);
    }
}

tolerance_text tolerance_format(tn_op op, tn_precision precision)
{
    const tn_comparison call = {.size = sizeof call, .op = op, .precision = precision};
    tn_tolerance tolerance = {.size = sizeof tolerance};
    tolerance_text out = {""};
    switch (tn_op_tolerance(&call, &tolerance) == TN_OK ? tolerance.match : TN_MATCH_NONE) {
    case TN_MATCH_NONE:
        return (tolerance_text){"unknown"};
    case TN_MATCH_SHAPE:
        return (tolerance_text){"shape only"};
    case TN_MATCH_BITS:
        return (tolerance_text){"same bits"};
    case TN_MATCH_SIGNED:
        return (tolerance_text){"same value and sign"};
    case TN_MATCH_VALUE:
        return (tolerance_text){"same value"};
    case TN_MATCH_NEAR:
        add_part(&out, tolerance.relative, " relative");
        add_part(&out, tolerance.absolute, "");
        add_part(&out, tolerance.per_term, " a term");
        break;
    }
    return out;
}
