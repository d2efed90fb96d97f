#include "wrappers/datatypes.h"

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
#ifdef TLOG_HAVE_MPI_Type_get_envelope_c
/* The older form refuses a type that was made with large counts. */
#pragma weak PMPI_Type_get_envelope_c
    MPI_Count large[4];
    if (PMPI_Type_get_envelope_c) {
        PMPI_Type_get_envelope_c(type, &large[0], &large[1], &large[2], &large[3], &combiner);
        return combiner == MPI_COMBINER_NAMED;
    }
#endif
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

struct tlog_type tlog_type_slowly(struct tlog_mpi_thread *thread, MPI_Datatype type)
{
    /* This also keeps the call from being remembered, as a derived type's handle may be reused. */
    tlog_ring_unprepare(&thread->recorder.ring);
    MPI_Count size = 0;
    if (!looks_valid(type) || PMPI_Type_size_x(type, &size) != MPI_SUCCESS || size < 0)
        return (struct tlog_type){0, 0};
    uint64_t key = TLOG_HANDLE(type);
    struct tlog_cached_type *cached = &thread->types[tlog_handle_home(key, TLOG_TYPE_CACHE_BITS)];
    if (cached->key != key)
        *cached = is_predefined(type)
                      ? (struct tlog_cached_type){key, (uint32_t)size, tlog_number_predefined(type)}
                      : (struct tlog_cached_type){key, 0, 0};
    return (struct tlog_type){(uint64_t)size, cached->number};
}

uint64_t tlog_sum_blocks(struct tlog_mpi_thread *thread, struct tlog_buffer buffer, int blocks,
                         const int *ranks)
{
    uint64_t bytes = 0;
    MPI_Count count = 0;
    for (int block = 0; block < blocks; block++) {
        if (ranks && ranks[block] == MPI_PROC_NULL)
            continue;
        if (buffer.types)
            bytes += tlog_block_bytes(thread, buffer, block);
        else
            count += tlog_block_count(buffer, block);
    }
    return bytes + tlog_bytes(thread, count, buffer.type);
}

uint64_t tlog_status_bytes(const MPI_Status *status)
{
    int count = 0;
    if (PMPI_Get_count(status, MPI_BYTE, &count) == MPI_SUCCESS && count >= 0)
        return (uint64_t)count;
    MPI_Count large = 0;
    PMPI_Get_elements_x(status, MPI_BYTE, &large);
    return large > 0 ? (uint64_t)large : 0;
}
