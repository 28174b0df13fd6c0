/* The variables that hold for the whole process. They are read when a runtime opens that is not
 * sealed, so in a program with only sealed ones each is off. */
#ifndef CORE_SWITCHES_H
#define CORE_SWITCHES_H

#include <stdbool.h>

void switches_read(void);

/* TENON_CHECK_HANDLES. Once on, it stays on. */
bool switch_checks_handles(void);

#endif
