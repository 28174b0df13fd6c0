/* Reading the name of a section, which is the text between its brackets. */
#ifndef CORE_SECTION_HEADER_H
#define CORE_SECTION_HEADER_H

#include "config/config.h"

/* Sets the section's type, subject and name from `header`, which is TYPE or TYPE.SUBJECT. The text
 * is changed in place. */
tn_status section_header_parse(arena *memory, char *header, config_section *section);

#endif
