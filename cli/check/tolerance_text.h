/* An op's tolerance in words, such as "8 eps relative + 2 eps a term". */
#ifndef CLI_CHECK_TOLERANCE_TEXT_H
#define CLI_CHECK_TOLERANCE_TEXT_H

#include <tenon/op.h>
#include <tenon/precision.h>

typedef struct tolerance_text {
    char text[96];
} tolerance_text;

tolerance_text tolerance_format(tn_op op, tn_precision precision);

#endif
