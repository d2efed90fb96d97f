/* Builds a datatype again from its recipe. */
#include "reference_runs/types.h"

#include <stdlib.h>

/* A constructor's numbers, both as integers and as addresses. */
struct arguments {
    int *integer;
    MPI_Aint *address;
    MPI_Datatype *type;
};

/* How many of the numbers are integers. The rest are addresses. */
static int64_t integers_of(const struct tlog_type_recipe *recipe, int64_t count)
{
    switch (recipe->combiner) {
    case MPI_COMBINER_RESIZED:
        return 0;
    case MPI_COMBINER_HVECTOR:
    case MPI_COMBINER_HINDEXED_BLOCK:
        return 2;
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_STRUCT:
        return 1 + count;
    default:
        return recipe->numbers;
    }
}

static void construct(const struct tlog_type_recipe *recipe, struct arguments of,
                      MPI_Datatype *made)
{
    const int *i = of.integer;
    const MPI_Aint *a = of.address;
    MPI_Datatype old = of.type[0];
    switch (recipe->combiner) {
    case MPI_COMBINER_DUP:
        PMPI_Type_dup(old, made);
        break;
    case MPI_COMBINER_CONTIGUOUS:
        PMPI_Type_contiguous(i[0], old, made);
        break;
    case MPI_COMBINER_VECTOR:
        PMPI_Type_vector(i[0], i[1], i[2], old, made);
        break;
    case MPI_COMBINER_HVECTOR:
        PMPI_Type_create_hvector(i[0], i[1], a[2], old, made);
        break;
    case MPI_COMBINER_INDEXED:
        PMPI_Type_indexed(i[0], i + 1, i + 1 + i[0], old, made);
        break;
    case MPI_COMBINER_HINDEXED:
        PMPI_Type_create_hindexed(i[0], i + 1, a + 1 + i[0], old, made);
        break;
    case MPI_COMBINER_INDEXED_BLOCK:
        PMPI_Type_create_indexed_block(i[0], i[1], i + 2, old, made);
        break;
    case MPI_COMBINER_HINDEXED_BLOCK:
        PMPI_Type_create_hindexed_block(i[0], i[1], a + 2, old, made);
        break;
    case MPI_COMBINER_STRUCT:
        PMPI_Type_create_struct(i[0], i + 1, a + 1 + i[0], of.type, made);
        break;
    case MPI_COMBINER_SUBARRAY:
        PMPI_Type_create_subarray(i[0], i + 1, i + 1 + i[0], i + 1 + 2 * i[0], i[1 + 3 * i[0]], old,
                                  made);
        break;
    case MPI_COMBINER_DARRAY:
        PMPI_Type_create_darray(i[0], i[1], i[2], i + 3, i + 3 + i[2], i + 3 + 2 * i[2],
                                i + 3 + 3 * i[2], i[3 + 4 * i[2]], old, made);
        break;
    case MPI_COMBINER_RESIZED:
        PMPI_Type_create_resized(old, a[0], a[1], made);
        break;
    case MPI_COMBINER_F90_REAL:
    case MPI_COMBINER_F90_COMPLEX:
    case MPI_COMBINER_F90_INTEGER:
        PMPI_Type_contiguous((int)recipe->size, MPI_BYTE, made);
        break;
    default:
        break;
    }
}

static bool came_out_the_same(const struct tlog_type_recipe *recipe, MPI_Datatype type)
{
    MPI_Count size = -1, lower = 0, extent = 0, offset = 0, true_extent = 0;
    PMPI_Type_size_x(type, &size);
    PMPI_Type_get_extent_x(type, &lower, &extent);
    PMPI_Type_get_true_extent_x(type, &offset, &true_extent);
    return size == recipe->size && extent == recipe->extent && offset == recipe->offset &&
           true_extent == recipe->true_extent;
}

static MPI_Datatype make(const struct tlog_type_recipe *recipe, struct arguments of)
{
    const int64_t *numbers = (const int64_t *)(recipe + 1);
    const int64_t *names = numbers + recipe->numbers;
    int64_t integers = integers_of(recipe, recipe->numbers > 0 ? numbers[0] : 0);
    bool possible = true;
    for (int64_t i = 0; i < recipe->numbers; i++) {
        possible &= i >= integers || (numbers[i] >= INT_MIN && numbers[i] <= INT_MAX);
        of.integer[i] = (int)numbers[i];
        of.address[i] = (MPI_Aint)numbers[i];
    }
    for (int64_t i = 0; i < recipe->types; i++) {
        of.type[i] = i > 0 && names[i] == names[i - 1] ? of.type[i - 1] : tlog_make_type(names[i]);
        possible &= of.type[i] != MPI_DATATYPE_NULL;
    }
    MPI_Datatype made = MPI_DATATYPE_NULL;
    if (possible)
        construct(recipe, of, &made);
    for (int64_t i = 0; i < recipe->types; i++)
        if (i == 0 || names[i] != names[i - 1])
            tlog_unmake_type(names[i], &of.type[i]);
    if (made != MPI_DATATYPE_NULL &&
        (PMPI_Type_commit(&made) != MPI_SUCCESS || !came_out_the_same(recipe, made)))
        PMPI_Type_free(&made);
    return made;
}

MPI_Datatype tlog_make_type(int64_t name)
{
    if (name <= 0)
        return name == 0 ? MPI_BYTE : tlog_predefined_type((uint32_t)-name);
    const struct tlog_type_recipe *recipe = (const void *)tlog_recipe((uint32_t)name);
    if (!recipe)
        return MPI_DATATYPE_NULL;
    struct arguments of = {calloc((size_t)recipe->numbers + 1, sizeof(int)),
                           calloc((size_t)recipe->numbers + 1, sizeof(MPI_Aint)),
                           calloc((size_t)recipe->types + 1, sizeof(MPI_Datatype))};
    MPI_Datatype made = of.integer && of.address && of.type ? make(recipe, of) : MPI_DATATYPE_NULL;
    free(of.integer);
    free(of.address);
    free(of.type);
    return made;
}

void tlog_unmake_type(int64_t name, MPI_Datatype *type)
{
    if (name > 0 && *type != MPI_DATATYPE_NULL)
        PMPI_Type_free(type);
}
