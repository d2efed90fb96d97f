/* Wrappers that do the least that any tracer must: two counter reads and two 16-byte stores. */
#include "stamp.h"
#include "wrapped.h"

static struct stamps stamps;

#define WRAPPER(name, parameters, arguments)                                                       \
    int MPI_##name parameters                                                                      \
    {                                                                                              \
        stamp_in(&stamps);                                                                         \
        int error = PMPI_##name arguments;                                                         \
        stamp_in(&stamps);                                                                         \
        return error;                                                                              \
    }
FOR_EACH_WRAPPED(WRAPPER)
