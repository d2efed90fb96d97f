/* Data of any size between rank 0 and every rank. All ranks succeed or fail together. */
#ifndef TLOG_REFERENCE_PARCELS_H
#define TLOG_REFERENCE_PARCELS_H

#include <stdbool.h>
#include <stddef.h>

/* On rank 0: each rank's bytes, one after the other. */
struct tlog_parcels {
    char *data;
    int *sizes;
    int *offsets;
    size_t total;
};

/* A rank whose `data` is NULL makes it fail. */
bool tlog_gather_parcels(const void *data, size_t size, struct tlog_parcels *parcels);
/* Returns this rank's parcel, to be freed, or NULL. It fails if rank 0's `data` is NULL. */
void *tlog_scatter_parcels(const struct tlog_parcels *parcels);

/* Sets the offsets and the total from the sizes, and allocates the data. */
bool tlog_parcels_allocate(struct tlog_parcels *parcels);
void tlog_parcels_free(struct tlog_parcels *parcels);

#endif
