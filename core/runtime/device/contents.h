/* The services of <tenon/plugin_contents.h>. */
#ifndef CORE_CONTENTS_H
#define CORE_CONTENTS_H

#include <tenon/plugin_contents.h>

extern const tn_contents_services contents_services;

#endif
