/* The paths by which this library and the program were reached. Links in them are not resolved,
 * and they may be relative to the working directory of that time. Each is NULL if it is unknown. */
#ifndef CORE_PLATFORM_OWN_PATHS_H
#define CORE_PLATFORM_OWN_PATHS_H

const char *own_library_path(void);

/* Also NULL if the program has raised privileges, or the path does not lead to it any more. */
const char *own_program_path(void);

#endif
