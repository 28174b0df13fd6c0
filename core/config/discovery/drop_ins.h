/* Finding and reading the drop-ins, which are the INI files that announce backends. */
#ifndef CORE_DROP_INS_H
#define CORE_DROP_INS_H

#include "config/reading.h"

/* Lists the drop-in folders in the config, and reads the files in them. */
tn_status drop_ins_read(reading *state);

/* Reads the drop-in of a backend that is linked into the program. Call it after drop_ins_read, so
 * that the backend replaces an installed plugin of the same name. */
tn_status drop_ins_read_linked(reading *state, const tn_linked_backend *backend);

#endif
