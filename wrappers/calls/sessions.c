/* A program that uses only sessions has no call that all ranks must make. So it is recorded without
 * the tracer's own traffic, and until it exits. */
#include "wrappers/calls/control.h"
#include "wrappers/finish.h"
#include "wrappers/start.h"

#include <stdlib.h>

struct session {
    MPI_Session handle;
    MPI_Group world; /* lives only as long as its session */
    struct session *next;
};

static pthread_mutex_t sessions_lock = PTHREAD_MUTEX_INITIALIZER;
static struct session *sessions;

static void add_session(MPI_Session handle)
{
    struct session *session = malloc(sizeof *session);
    if (!session ||
        PMPI_Group_from_session_pset(handle, "mpi://WORLD", &session->world) != MPI_SUCCESS) {
        free(session);
        return;
    }
    pthread_mutex_lock(&sessions_lock);
    session->handle = handle;
    session->next = sessions;
    sessions = session;
    tlog_start_with_sessions(session->world);
    pthread_mutex_unlock(&sessions_lock);
}

static void remove_session(MPI_Session handle)
{
    pthread_mutex_lock(&sessions_lock);
    struct session **link = &sessions;
    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    struct session *session = *link;
    if (session) {
        *link = session->next;
        tlog_start_with_sessions(sessions ? sessions->world : MPI_GROUP_NULL);
        PMPI_Group_free(&session->world);
        free(session);
    }
    pthread_mutex_unlock(&sessions_lock);
}

int tlog_session_init(uint16_t function, tlog_return_word *return_word, MPI_Info info,
                      MPI_Errhandler handler, MPI_Session *session)
{
    uint64_t entered = tlog_start_prepare();
    int error = PMPI_Session_init(info, handler, session);
    if (error == MPI_SUCCESS)
        add_session(*session);
    if (tlog_enter_late(function, return_word, entered))
        tlog_leave_late();
    return error;
}

int tlog_session_finalize(uint16_t function, tlog_return_word *return_word, MPI_Session *session)
{
    bool recorded = tlog_enter_late(function, return_word, tlog_now());
    if (session)
        remove_session(*session);
    int error = PMPI_Session_finalize(session);
    if (recorded)
        tlog_leave_late();
    return error;
}
