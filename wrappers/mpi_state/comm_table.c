#include "wrappers/mpi_state/comm_table.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

enum { BUCKET_BITS = 10 };

struct occurrence {
    uint64_t key;
    uint32_t count;
};

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static struct tlog_comm *buckets[1 << BUCKET_BITS];
static void *occurrences;

static struct tlog_comm **link_to(uint64_t key)
{
    struct tlog_comm **link = &buckets[tlog_hash_index(key, BUCKET_BITS)];
    while (*link && (*link)->key != key)
        link = &(*link)->next;
    return link;
}

static void remove_locked(struct tlog_comm **link)
{
    struct tlog_comm *comm = *link;
    *link = comm->next;
    __atomic_store_n(&comm->key, 0, __ATOMIC_RELAXED);
    tlog_run_changed();
    tlog_comm_release(comm);
}

static void add_locked(uint64_t key, struct tlog_comm *comm)
{
    struct tlog_comm **link = link_to(key);
    if (*link)
        remove_locked(link);
    comm->key = key;
    comm->next = *link;
    *link = comm;
}

void tlog_comm_table_add(uint64_t key, struct tlog_comm *comm)
{
    pthread_mutex_lock(&table_lock);
    add_locked(key, comm);
    pthread_mutex_unlock(&table_lock);
}

void tlog_comm_table_remove(struct tlog_comm *comm)
{
    pthread_mutex_lock(&table_lock);
    struct tlog_comm **link = link_to(comm->key);
    if (*link == comm)
        remove_locked(link);
    pthread_mutex_unlock(&table_lock);
}

void tlog_comm_table_refresh(struct tlog_thread *recorder)
{
    struct tlog_mpi_thread *thread = tlog_mpi_thread(recorder);
    /* References are dropped later, in an MPI call: here another thread may be counting too. */
    for (size_t index = 0; index < sizeof thread->comms / sizeof *thread->comms; index++) {
        struct tlog_cached_comm *cached = &thread->comms[index];
        if (cached->key && __atomic_load_n(&cached->comm->key, __ATOMIC_RELAXED) != cached->key)
            cached->key = 0;
    }
    tlog_forget_slot_handles(thread);
}

struct tlog_comm *tlog_comm_table_find(struct tlog_mpi_thread *thread, uint64_t key)
{
    struct tlog_comm *comm = tlog_cached_comm(thread, key);
    if (comm)
        return comm;
    pthread_mutex_lock(&table_lock);
    comm = *link_to(key);
    if (comm)
        tlog_comm_retain(comm);
    pthread_mutex_unlock(&table_lock);
    if (comm) {
        size_t home = tlog_hash_index(key, TLOG_COMM_CACHE_BITS);
        struct tlog_cached_comm *cached = &thread->comms[home];
        struct tlog_cached_comm *leaving = cached->key ? &thread->comms[home ^ 1] : cached;
        if (leaving->comm) {
            tlog_forget_slot_handles(thread);
            tlog_comm_release(leaving->comm);
        }
        *leaving = *cached;
        *cached = (struct tlog_cached_comm){key, comm};
        tlog_comm_define(&thread->recorder, comm);
    }
    return comm;
}

static int compare_occurrences(const void *one, const void *other)
{
    uint64_t a = ((const struct occurrence *)one)->key, b = ((const struct occurrence *)other)->key;
    return (a > b) - (a < b);
}

static uint32_t occurrence_locked(uint64_t key)
{
    struct occurrence *added = malloc(sizeof *added);
    if (!added)
        return 0;
    *added = (struct occurrence){key, 0};
    struct occurrence **found = tsearch(added, &occurrences, compare_occurrences);
    if (!found || *found != added)
        free(added);
    return found ? ++(*found)->count : 0;
}

uint32_t tlog_occurrence(uint64_t key)
{
    pthread_mutex_lock(&table_lock);
    uint32_t count = occurrence_locked(key);
    pthread_mutex_unlock(&table_lock);
    return count;
}

/* For the predefined communicators, and those made through PMPI, which we did not see. */
static void adopt(MPI_Comm handle)
{
    struct tlog_comm *comm = tlog_comm_query(handle);
    if (!comm)
        return;
    const char *name = handle == MPI_COMM_WORLD  ? "MPI_COMM_WORLD"
                       : handle == MPI_COMM_SELF ? "MPI_COMM_SELF"
                                                 : "";
    comm->name = strdup(name);
    uint64_t origin = tlog_hash_bytes(comm->members, name, strlen(name) + 1);
    pthread_mutex_lock(&table_lock);
    if (*link_to(TLOG_COMM_KEY(handle))) {
        tlog_comm_destroy(comm);
    } else {
        comm->definition.id = tlog_hash(origin, occurrence_locked(origin));
        add_locked(TLOG_COMM_KEY(handle), comm);
    }
    pthread_mutex_unlock(&table_lock);
}

struct tlog_comm *tlog_find_comm_slowly(struct tlog_mpi_thread *thread, MPI_Comm handle)
{
    if (handle == MPI_COMM_NULL || TLOG_HANDLE(handle) == 0)
        return NULL;
    struct tlog_comm *comm = tlog_comm_table_find(thread, TLOG_COMM_KEY(handle));
    if (comm)
        return comm;
    tlog_leave_fast_path(&thread->recorder);
    adopt(handle);
    return tlog_comm_table_find(thread, TLOG_COMM_KEY(handle));
}
