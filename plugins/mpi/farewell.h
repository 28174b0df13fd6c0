/* How the ranks tell each other that they are exiting.
 *
 * A launcher ends the whole job when a rank exits without MPI_Finalize, and that call waits for
 * ever for a rank that is dead. So an exiting rank says farewell to the others, and finalises only
 * when all have answered. One that is still at work sends it signs of life until then.
 *
 * The caller of each function holds the world's lock.
 */
#ifndef MPI_FAREWELL_H
#define MPI_FAREWELL_H

#include "world.h"

enum { FAREWELL_TAG = 0 };

/* Starts to listen. Either every rank calls it or none does. Without it, the others do nothing. */
tn_status farewell_expect(const world *ranks);

/* Stops listening, before the program finalises MPI itself. */
void farewell_cancel(void);

bool farewell_came_from(int rank);

/* Sends a sign of life to each rank that has said farewell. */
void farewell_delay(void);

/* Says farewell, and gives whether all ranks did so within that time. For a `patient` rank, the
 * time starts again with each sign of life. */
bool farewell_exchange(double seconds, bool patient);

#endif
