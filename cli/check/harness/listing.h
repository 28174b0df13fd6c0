/* Lines that go with a failure and are too many for its message, such as a program's text. Only the
 * thread that runs the cases calls these. */
#ifndef CLI_CHECK_LISTING_H
#define CLI_CHECK_LISTING_H

/* Consumes the text, which may be NULL. */
void listing_set(char *text);

/* The caller frees the result, which is NULL if there is none. */
char *listing_take(void);

#endif
