/* Stores derived datatypes as recipes. MPI_Type_dup would run the program's attribute callbacks,
 * and holding a reference would delay them. */
#ifndef TLOG_REFERENCE_TYPES_H
#define TLOG_REFERENCE_TYPES_H

#include "reference_runs/recipes.h"
#include "wrappers/mpi_state/datatypes.h"

/* Followed by the constructor's numbers, in the order of its parameters, then by its types. */
struct tlog_type_recipe {
    int64_t kind;
    int64_t combiner;
    int64_t size;
    int64_t extent;
    int64_t offset; /* the true lower bound */
    int64_t true_extent;
    int64_t numbers;
    int64_t types;
};

/* Of a valid derived type. */
uint32_t tlog_layout_of_type(struct tlog_mpi_thread *thread, MPI_Datatype type);
/* Where a type's first byte lies in a buffer. */
int64_t tlog_layout_offset(uint32_t layout);

/* How a recipe names a type: by its layout, or by its negated number if it is predefined. 0 stands
 * for MPI_BYTE. */
int64_t tlog_name_type(struct tlog_mpi_thread *thread, MPI_Datatype type);
uint64_t tlog_named_type_size(int64_t name);

/* Makes a committed type from its name; MPI_DATATYPE_NULL if it does not come out the same. */
MPI_Datatype tlog_make_type(int64_t name);
void tlog_unmake_type(int64_t name, MPI_Datatype *type);

#endif
