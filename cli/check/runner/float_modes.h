/* A plugin must leave the floating-point modes of the program's thread as it found them. */
#ifndef CLI_CHECK_FLOAT_MODES_H
#define CLI_CHECK_FLOAT_MODES_H

#include <tenon/status.h>

/* Gives `status`, unless this thread's modes are not the default ones. It then sets them back, so
 * that the next case is not blamed too, and fails. */
tn_status float_modes_check(tn_status status);

#endif
