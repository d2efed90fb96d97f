/* The sizes of buffers. */
#ifndef TLOG_WRAPPERS_DATATYPES_H
#define TLOG_WRAPPERS_DATATYPES_H

#include "wrappers/mpi_state/mpi_thread.h"

/* One block, or one for each rank: with a count of its own, and perhaps a type. */
struct tlog_buffer {
    const void *address;
    MPI_Count count;
    const void *counts;
    size_t count_size; /* 0: `count` holds for every block */
    MPI_Datatype type;
    const MPI_Datatype *types;
};

#define TLOG_NO_BUFFER ((struct tlog_buffer){.type = MPI_DATATYPE_NULL})
#define TLOG_BUFFER(address, count, type)                                                          \
    ((struct tlog_buffer){address, count, NULL, 0, type, NULL})
#define TLOG_BLOCKS(address, counts, type)                                                         \
    ((struct tlog_buffer){address, 0, counts, sizeof *(counts), type, NULL})
#define TLOG_TYPED_BLOCKS(address, counts, types)                                                  \
    ((struct tlog_buffer){address, 0, counts, sizeof *(counts), MPI_DATATYPE_NULL, types})

struct tlog_type tlog_type_slowly(struct tlog_mpi_thread *thread, MPI_Datatype type);
uint32_t tlog_number_predefined(MPI_Datatype type); /* 0 if there are too many */
MPI_Datatype tlog_predefined_type(uint32_t number);
/* Keeps a derived type's layout until the type is freed. */
void tlog_type_keep_layout(struct tlog_mpi_thread *thread, MPI_Datatype type, uint32_t layout,
                           int64_t offset);
/* Caches the type at once, since many programs make one for a single call. */
int tlog_type_commit(uint16_t function, tlog_return_word *return_word, MPI_Datatype *type);

/* Only for a significant argument: asking MPI about a type that the call ignores can abort the job.
 */
TLOG_INLINE struct tlog_type tlog_type(struct tlog_lookup *lookup, MPI_Datatype type)
{
    uint64_t key = TLOG_HANDLE(type);
    if (lookup->is_fast && lookup->type && TLOG_LIKELY(lookup->type_key == key))
        return lookup->type->type;
    size_t home = tlog_hash_index(key, TLOG_TYPE_CACHE_BITS);
    const struct tlog_cached_type *cached = &lookup->thread->types[home];
    if (TLOG_UNLIKELY(__atomic_load_n(&cached->key, __ATOMIC_RELAXED) != key)) {
        cached = &lookup->thread->types[home ^ 1];
        if (__atomic_load_n(&cached->key, __ATOMIC_RELAXED) != key)
            return tlog_may_be_slow(lookup) ? tlog_type_slowly(lookup->thread, type)
                                            : (struct tlog_type){0};
    }
    lookup->type_key = key;
    lookup->type = cached;
    return cached->type;
}

TLOG_INLINE uint64_t tlog_bytes(struct tlog_lookup *lookup, MPI_Count count, MPI_Datatype type)
{
    return TLOG_LIKELY(count > 0) ? (uint64_t)count * tlog_type(lookup, type).size : 0;
}

TLOG_INLINE MPI_Count tlog_block_count(struct tlog_buffer buffer, int block)
{
    if (buffer.count_size == 0 || !buffer.counts)
        return buffer.count;
    return buffer.count_size == sizeof(int) ? ((const int *)buffer.counts)[block]
                                            : ((const MPI_Count *)buffer.counts)[block];
}

TLOG_INLINE uint64_t tlog_block_bytes(struct tlog_lookup *lookup, struct tlog_buffer buffer,
                                      int block)
{
    return tlog_bytes(lookup, tlog_block_count(buffer, block),
                      buffer.types ? buffer.types[block] : buffer.type);
}

/* With `ranks`, the blocks of MPI_PROC_NULL are left out. */
TLOG_INLINE uint64_t tlog_sum_blocks(struct tlog_lookup *lookup, struct tlog_buffer buffer,
                                     int blocks, const int *ranks)
{
    uint64_t bytes = 0;
    MPI_Count count = 0;
    for (int block = 0; block < blocks; block++) {
        if (ranks && ranks[block] == MPI_PROC_NULL)
            continue;
        if (buffer.types)
            bytes += tlog_block_bytes(lookup, buffer, block);
        else
            count += tlog_block_count(buffer, block);
    }
    return bytes + tlog_bytes(lookup, count, buffer.type);
}

TLOG_INLINE uint64_t tlog_total_bytes(struct tlog_lookup *lookup, struct tlog_buffer buffer,
                                      int blocks)
{
    return buffer.count_size == 0 ? tlog_bytes(lookup, buffer.count * blocks, buffer.type)
                                  : tlog_sum_blocks(lookup, buffer, blocks, NULL);
}

/* Needs no datatype, which the program may have freed by now. A status's fields are part of an
 * MPI's binary interface, and reading them costs a tenth of asking. */
TLOG_INLINE uint64_t tlog_status_bytes(const MPI_Status *status)
{
#if defined(MPICH_VERSION)
    return (uint32_t)status->count_lo | (uint64_t)((uint32_t)status->count_hi_and_cancelled >> 1)
                                            << 32;
#elif defined(OPEN_MPI)
    return status->_ucount;
#else
    MPI_Count bytes = 0;
    PMPI_Get_elements_x(status, MPI_BYTE, &bytes);
    return bytes > 0 ? (uint64_t)bytes : 0;
#endif
}

#endif
