#include "wrappers/mpi_state/datatypes.h"

#include "wrappers/mpi_state/job.h"

enum { MAX_PREDEFINED_TYPES = 255 };

static pthread_mutex_t predefined_lock = PTHREAD_MUTEX_INITIALIZER;
static MPI_Datatype predefined_types[MAX_PREDEFINED_TYPES + 1];
static uint32_t predefined_count;

/* A query about a bad handle would go to an error handler that the program did not expect. */
static bool looks_valid(MPI_Datatype type)
{
    if (type == MPI_DATATYPE_NULL || TLOG_HANDLE(type) == 0)
        return false;
#ifdef MPICH_VERSION
    const uint32_t object_kind = 0x3c000000;
    return ((uint32_t)type & object_kind) == ((uint32_t)MPI_DATATYPE_NULL & object_kind);
#else
    return true;
#endif
}

static bool is_predefined(MPI_Datatype type)
{
    int combiner = MPI_UNDEFINED;
    /* The older form refuses a type that was made with large counts. */
    MPI_Count large[4];
    if (PMPI_Type_get_envelope_c) {
        PMPI_Type_get_envelope_c(type, &large[0], &large[1], &large[2], &large[3], &combiner);
        return combiner == MPI_COMBINER_NAMED;
    }
    int counts[3];
    PMPI_Type_get_envelope(type, &counts[0], &counts[1], &counts[2], &combiner);
    return combiner == MPI_COMBINER_NAMED;
}

uint32_t tlog_number_predefined(MPI_Datatype type)
{
    pthread_mutex_lock(&predefined_lock);
    uint32_t number = predefined_count;
    while (number > 0 && predefined_types[number] != type)
        number--;
    if (number == 0 && predefined_count < MAX_PREDEFINED_TYPES) {
        number = ++predefined_count;
        predefined_types[number] = type;
    }
    pthread_mutex_unlock(&predefined_lock);
    return number;
}

MPI_Datatype tlog_predefined_type(uint32_t number)
{
    return number > 0 && number <= predefined_count ? predefined_types[number] : MPI_DATATYPE_NULL;
}

static struct tlog_cached_type *find_cached(struct tlog_mpi_thread *thread, uint64_t key)
{
    size_t home = tlog_hash_index(key, TLOG_TYPE_CACHE_BITS);
    for (size_t way = 0; way < 2; way++)
        if (__atomic_load_n(&thread->types[home ^ way].key, __ATOMIC_RELAXED) == key)
            return &thread->types[home ^ way];
    return NULL;
}

static void forget_in(struct tlog_thread *recorder, uint64_t key)
{
    struct tlog_cached_type *cached = find_cached(tlog_mpi_thread(recorder), key);
    if (cached)
        __atomic_store_n(&cached->key, 0, __ATOMIC_RELAXED);
    tlog_forget_slot_handles(tlog_mpi_thread(recorder));
}

/* Entries move only under this lock, so that a type which is being freed is found. */
static pthread_mutex_t caches_lock = PTHREAD_MUTEX_INITIALIZER;

static int forget(MPI_Datatype type, int key, void *value, void *state)
{
    (void)key, (void)value, (void)state;
    if (tlog_run_state() == TLOG_ENDED)
        return MPI_SUCCESS;
    pthread_mutex_lock(&caches_lock);
    tlog_threads_visit_with(forget_in, TLOG_HANDLE(type));
    pthread_mutex_unlock(&caches_lock);
    return MPI_SUCCESS;
}

/* The delete callback of our attribute tells us when a type is freed, by whatever means. */
static int keyval = MPI_KEYVAL_INVALID;

static void create_keyval(void)
{
    PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, forget, &keyval, NULL);
}

/* Returns whether we will hear of the type's end. A keyval may not outlast a session. */
static bool watch(MPI_Datatype type)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!tlog_job.has_world)
        return false;
    pthread_once(&once, create_keyval);
    /* Open MPI frees an attribute twice if two threads replace it at once. Waiting here could
     * deadlock, as the caller may be a callback that holds one of MPI's locks. */
    static pthread_mutex_t setting = PTHREAD_MUTEX_INITIALIZER;
    if (keyval == MPI_KEYVAL_INVALID || pthread_mutex_trylock(&setting) != 0)
        return false;
    void *value = NULL;
    int found = 0;
    bool is_watched = PMPI_Type_get_attr(type, keyval, &value, &found) == MPI_SUCCESS &&
                      (found || PMPI_Type_set_attr(type, keyval, NULL) == MPI_SUCCESS);
    pthread_mutex_unlock(&setting);
    return is_watched;
}

static void add_cached(struct tlog_mpi_thread *thread, uint64_t key, struct tlog_type type)
{
    size_t home = tlog_hash_index(key, TLOG_TYPE_CACHE_BITS);
    pthread_mutex_lock(&caches_lock);
    if (thread->types[home].key)
        thread->types[home ^ 1] = thread->types[home];
    thread->types[home] = (struct tlog_cached_type){key, type};
    pthread_mutex_unlock(&caches_lock);
}

void tlog_type_keep_layout(struct tlog_mpi_thread *thread, MPI_Datatype type, uint32_t layout,
                           int64_t offset)
{
    struct tlog_cached_type *cached = find_cached(thread, TLOG_HANDLE(type));
    if (cached) {
        cached->type.layout = layout;
        cached->type.offset = offset;
    }
}

static struct tlog_type learn(struct tlog_mpi_thread *thread, MPI_Datatype type)
{
    MPI_Count size = 0;
    if (!looks_valid(type) || PMPI_Type_size_x(type, &size) != MPI_SUCCESS || size < 0)
        return (struct tlog_type){0};
    struct tlog_type known = {.size = (uint64_t)size};
    bool lasts = is_predefined(type);
    if (lasts)
        known.number = tlog_number_predefined(type);
    if (lasts || watch(type))
        add_cached(thread, TLOG_HANDLE(type), known);
    return known;
}

struct tlog_type tlog_type_slowly(struct tlog_mpi_thread *thread, MPI_Datatype type)
{
    tlog_leave_fast_path(&thread->recorder);
    return learn(thread, type);
}

int tlog_type_commit(uint16_t function, tlog_return_word *return_word, MPI_Datatype *type)
{
    (void)function, (void)return_word;
    int error = PMPI_Type_commit(type);
    /* A thread that only makes types needs no log. */
    struct tlog_mpi_thread *thread = tlog_mpi_thread(tlog_self);
    if (error == MPI_SUCCESS && tlog_is_admitted(tlog_self) &&
        !find_cached(thread, TLOG_HANDLE(*type)))
        learn(thread, *type);
    return error;
}
