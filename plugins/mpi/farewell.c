#include "farewell.h"

#include "waiting.h"

#include <stdlib.h>

/* A farewell has no bytes, and a sign of life has one. They share a tag, so they keep their order.
 */
typedef struct listener {
    MPI_Request request;
    char byte;
} listener;

static const world *everyone;
static listener *listeners; /* one for each rank */

static int listen_to(int rank)
{
    return MPI_Irecv(&listeners[rank].byte, 1, MPI_BYTE, rank, FAREWELL_TAG, everyone->communicator,
                     &listeners[rank].request);
}

static void tell(int rank, int bytes)
{
    static const char byte = 0;
    static MPI_Request request;
    if (MPI_Isend(&byte, bytes, MPI_BYTE, rank, FAREWELL_TAG, everyone->communicator, &request) ==
        MPI_SUCCESS) {
        MPI_Request_free(&request);
    }
}

tn_status farewell_expect(const world *ranks)
{
    listeners = calloc((size_t)ranks->rank_count, sizeof *listeners);
    if (!listeners) {
        return host->fail(TN_ERR_OUT_OF_MEMORY, "there is no memory for MPI's requests");
    }
    everyone = ranks;
    for (int rank = 0; rank < ranks->rank_count; rank++) {
        tn_status status = world_check(listen_to(rank), "MPI_Irecv");
        if (status != TN_OK) {
            everyone = NULL;
            return status;
        }
    }
    return TN_OK;
}

void farewell_cancel(void)
{
    for (int rank = 0; everyone && rank < everyone->rank_count; rank++) {
        if (listeners[rank].request != MPI_REQUEST_NULL) {
            MPI_Cancel(&listeners[rank].request);
            MPI_Request_free(&listeners[rank].request);
        }
    }
    everyone = NULL;
}

/* A rank gets no sign of life before it has said farewell itself. */
bool farewell_came_from(int rank)
{
    int came = false;
    if (everyone) {
        MPI_Test(&listeners[rank].request, &came, MPI_STATUS_IGNORE);
    }
    return came;
}

void farewell_delay(void)
{
    for (int rank = 0; everyone && rank < everyone->rank_count; rank++) {
        if (farewell_came_from(rank)) {
            tell(rank, 1);
        }
    }
}

bool farewell_exchange(double seconds, bool patient)
{
    if (!everyone) {
        return patient;
    }
    for (int rank = 0; rank < everyone->rank_count; rank++) {
        tell(rank, 0);
    }
    double began = seconds_now();
    for (int rank = 0; rank < everyone->rank_count;) {
        int came = false, bytes = 0;
        MPI_Status arrival;
        if (MPI_Test(&listeners[rank].request, &came, &arrival) != MPI_SUCCESS) {
            return false;
        }
        double waited = seconds_now() - began;
        if (!came && waited > seconds) {
            return false;
        }
        if (!came) {
            pause_after(waited);
        } else if (MPI_Get_count(&arrival, MPI_BYTE, &bytes) == MPI_SUCCESS && bytes == 1) {
            listen_to(rank);
            began = patient ? seconds_now() : began;
        } else {
            rank++;
        }
    }
    return true;
}
