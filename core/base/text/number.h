/* Numbers as text, the same in every locale. */
#ifndef CORE_NUMBER_H
#define CORE_NUMBER_H

#include <locale.h>
#include <tenon/scalar.h>

/* Reads an int where the text is one that 64 bits hold, else a float, and the spaces around it.
 * Gives no scalar if there is neither. */
tn_scalar number_parse(const char *text, const char **end);

/* Reads a whole text that is a number, "true", "false", or "none" for no scalar. */
bool scalar_parse(const char *text, tn_scalar *value);

/* Makes this thread read and print numbers as the C locale does, until the result is given to
 * c_locale_end. */
locale_t c_locale_begin(void);
void c_locale_end(locale_t earlier);

#endif
