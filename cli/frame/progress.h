/* Progress on stderr: one line that is redrawn on a terminal, and else a line every few seconds. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <stdint.h>

void progress_show(int64_t done, int64_t total, const char *doing);

/* Before anything else is written to the terminal. */
void progress_clear(void);

#endif
