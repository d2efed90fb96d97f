#include "wrappers/reference/parcels.h"

#include "wrappers/job_comm.h"

#include <stdlib.h>

static bool on_all_ranks(bool condition)
{
    return !tlog_job_max(!condition);
}

static bool finished(int error, MPI_Request *request)
{
    if (error == MPI_SUCCESS)
        tlog_job_wait(request);
    return error == MPI_SUCCESS;
}

bool tlog_parcels_allocate(struct tlog_parcels *parcels)
{
    free(parcels->data);
    parcels->data = NULL;
    parcels->total = 0;
    for (int rank = 0; rank < tlog_job_ranks()->size; rank++) {
        parcels->offsets[rank] = (int)parcels->total;
        parcels->total += (size_t)parcels->sizes[rank];
        if (parcels->total > INT_MAX)
            return false;
    }
    parcels->data = malloc(parcels->total + 1);
    return parcels->data != NULL;
}

bool tlog_gather_parcels(const void *data, size_t size, struct tlog_parcels *parcels)
{
    const struct tlog_ranks *ranks = tlog_job_ranks();
    bool is_root = ranks->rank == 0;
    *parcels = (struct tlog_parcels){0};
    if (is_root) {
        parcels->sizes = calloc((size_t)ranks->size, sizeof(int));
        parcels->offsets = calloc((size_t)ranks->size, sizeof(int));
    }
    if (!on_all_ranks(data && (!is_root || (parcels->sizes && parcels->offsets))))
        return false;
    MPI_Request request;
    int count = (int)size;
    bool has_sizes = finished(
        PMPI_Igather(&count, 1, MPI_INT, parcels->sizes, 1, MPI_INT, 0, tlog_job_comm(), &request),
        &request);
    return on_all_ranks(has_sizes && (!is_root || tlog_parcels_allocate(parcels))) &&
           on_all_ranks(
               finished(PMPI_Igatherv(data, count, MPI_BYTE, parcels->data, parcels->sizes,
                                      parcels->offsets, MPI_BYTE, 0, tlog_job_comm(), &request),
                        &request));
}

void *tlog_scatter_parcels(const struct tlog_parcels *parcels)
{
    MPI_Request request;
    int count = 0;
    bool has_size = finished(
        PMPI_Iscatter(parcels->sizes, 1, MPI_INT, &count, 1, MPI_INT, 0, tlog_job_comm(), &request),
        &request);
    void *data = malloc((size_t)count + 1);
    if (on_all_ranks(has_size && data && (tlog_job_ranks()->rank != 0 || parcels->data)) &&
        on_all_ranks(
            finished(PMPI_Iscatterv(parcels->data, parcels->sizes, parcels->offsets, MPI_BYTE, data,
                                    count, MPI_BYTE, 0, tlog_job_comm(), &request),
                     &request)))
        return data;
    free(data);
    return NULL;
}

void tlog_parcels_free(struct tlog_parcels *parcels)
{
    free(parcels->data);
    free(parcels->sizes);
    free(parcels->offsets);
}
