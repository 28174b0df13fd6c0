/* Linked into a program, this takes the place of the C library's functions in every library that
 * it loads, and reports each variable that is asked for. None is set. */
#include <stdio.h>

char *getenv(const char *name);
char *secure_getenv(const char *name);

char *getenv(const char *name)
{
    fprintf(stderr, "variable %s\n", name);
    return NULL;
}

char *secure_getenv(const char *name)
{
    return getenv(name);
}
