/* The only file of this folder that is a part of libtenon. */
#include "isolate/internals.h"

#define ADDRESS(name) .name = &(name),
const internals library_internals = {.build = INTERNALS_BUILD, INTERNALS(ADDRESS)};
