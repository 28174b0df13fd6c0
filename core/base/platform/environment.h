/* Environment variables, as a library may trust them. */
#ifndef CORE_PLATFORM_ENVIRONMENT_H
#define CORE_PLATFORM_ENVIRONMENT_H

/* A variable's value; NULL if it is unset or empty, or the program has raised privileges. */
const char *environment_value(const char *name);

#endif
