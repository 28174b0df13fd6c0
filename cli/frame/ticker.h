/* Progress that a thread of its own shows, for work that may not report for a long time. Nothing is
 * shown in the first second. */
#ifndef CLI_TICKER_H
#define CLI_TICKER_H

void ticker_start(const char *doing);

/* `share` goes from 0 to 1. The text must last until the ticker is stopped. */
void ticker_set(double share, const char *doing);

/* Before anything else is written to the terminal. */
void ticker_stop(void);

#endif
