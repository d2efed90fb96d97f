/* Preloaded on the test hosts. Over TCP, MPICH 4.0.2 often hangs in MPI_Finalize: a rank's goodbye
 * waits for an answer from a peer that has stopped listening. The connections close without it. */
#include <stddef.h>

void *ucp_disconnect_nb(void *endpoint)
{
    (void)endpoint;
    return NULL;
}
