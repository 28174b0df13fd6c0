/* A plugin's text as a JSON string. */
#ifndef LAYERS_JSON_TEXT_H
#define LAYERS_JSON_TEXT_H

#include <tenon/plugin_services.h>

typedef struct json_text {
    char text[6 * TN_MAX_TRACE_TEXT + 1]; /* without the quotes around it */
} json_text;

/* Of the first TN_MAX_TRACE_TEXT bytes. Those that are not UTF-8 become U+FFFD. Gives to->text. */
const char *json_escape(json_text *to, const char *bytes);

#endif
