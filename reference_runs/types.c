#include "reference_runs/types.h"

#include <errno.h>
#include <stdlib.h>

/* These bound the stack and the time that one type may take. */
enum { DEEPEST_TYPE = 32, MOST_INNER_TYPES = 4096 };

struct contents {
    int combiner;
    MPI_Count integers, addresses, large_counts, types;
    int *integer;
    MPI_Aint *address;
    MPI_Count *large_count;
    MPI_Datatype *type;
};

static void get_envelope(MPI_Datatype type, struct contents *of)
{
    *of = (struct contents){.combiner = MPI_UNDEFINED};
    if (PMPI_Type_get_envelope_c) {
        PMPI_Type_get_envelope_c(type, &of->integers, &of->addresses, &of->large_counts, &of->types,
                                 &of->combiner);
        return;
    }
    int integers = 0, addresses = 0, types = 0;
    PMPI_Type_get_envelope(type, &integers, &addresses, &types, &of->combiner);
    of->integers = integers;
    of->addresses = addresses;
    of->types = types;
}

static bool get_contents(MPI_Datatype type, struct contents *of)
{
    of->integer = calloc((size_t)of->integers + 1, sizeof(int));
    of->address = calloc((size_t)of->addresses + 1, sizeof(MPI_Aint));
    of->large_count = calloc((size_t)of->large_counts + 1, sizeof(MPI_Count));
    of->type = calloc((size_t)of->types + 1, sizeof(MPI_Datatype));
    if (!of->integer || !of->address || !of->large_count || !of->type)
        return false;
    if (PMPI_Type_get_contents_c)
        return PMPI_Type_get_contents_c(type, of->integers, of->addresses, of->large_counts,
                                        of->types, of->integer, of->address, of->large_count,
                                        of->type) == MPI_SUCCESS;
    return PMPI_Type_get_contents(type, (int)of->integers, (int)of->addresses, (int)of->types,
                                  of->integer, of->address, of->type) == MPI_SUCCESS;
}

/* The large counts of a constructor stand among its integers at this place. */
static void list_numbers(const struct contents *of, int64_t *numbers)
{
    MPI_Count before = of->combiner == MPI_COMBINER_SUBARRAY ? 1
                       : of->combiner == MPI_COMBINER_DARRAY ? 3
                                                             : 0;
    for (MPI_Count i = 0; i < of->integers; i++)
        numbers[i < before ? i : i + of->large_counts] = of->integer[i];
    for (MPI_Count i = 0; i < of->large_counts; i++)
        numbers[before + i] = of->large_count[i];
    for (MPI_Count i = 0; i < of->addresses; i++)
        numbers[of->integers + of->large_counts + i] = of->address[i];
}

static bool is_fortran_kind(int combiner)
{
    return combiner == MPI_COMBINER_F90_REAL || combiner == MPI_COMBINER_F90_COMPLEX ||
           combiner == MPI_COMBINER_F90_INTEGER;
}

static void free_inner(MPI_Datatype type)
{
    struct contents of;
    get_envelope(type, &of);
    if (of.combiner != MPI_COMBINER_NAMED && !is_fortran_kind(of.combiner))
        PMPI_Type_free(&type);
}

static void describe(MPI_Datatype type, const struct contents *of, struct tlog_type_recipe *recipe)
{
    MPI_Count size = 0, lower = 0, extent = 0, offset = 0, true_extent = 0;
    PMPI_Type_size_x(type, &size);
    PMPI_Type_get_extent_x(type, &lower, &extent);
    PMPI_Type_get_true_extent_x(type, &offset, &true_extent);
    *recipe = (struct tlog_type_recipe){TLOG_RECIPE_TYPE,
                                        of->combiner,
                                        size,
                                        extent,
                                        offset,
                                        true_extent,
                                        of->integers + of->addresses + of->large_counts,
                                        of->types};
}

static int64_t decode(MPI_Datatype type, int depth, int *allowance)
{
    struct contents of;
    get_envelope(type, &of);
    if (of.combiner == MPI_COMBINER_NAMED) {
        uint32_t number = tlog_number_predefined(type);
        return number ? -(int64_t)number : TLOG_LAYOUT_LOST;
    }
    struct tlog_type_recipe head;
    describe(type, &of, &head);
    size_t length = sizeof head / sizeof(int64_t) + (size_t)(head.numbers + head.types);
    if (depth == DEEPEST_TYPE || --*allowance < 0 || length > TLOG_LONGEST_RECIPE)
        return TLOG_LAYOUT_LOST;

    int64_t name = TLOG_LAYOUT_LOST;
    struct tlog_type_recipe *recipe = malloc(length * sizeof(int64_t));
    if (recipe && get_contents(type, &of)) {
        *recipe = head;
        list_numbers(&of, (int64_t *)(recipe + 1));
        int64_t *inner = (int64_t *)(recipe + 1) + head.numbers;
        bool lost = false;
        for (MPI_Count i = 0; i < of.types && !lost; i++) {
            inner[i] = i > 0 && of.type[i] == of.type[i - 1]
                           ? inner[i - 1]
                           : decode(of.type[i], depth + 1, allowance);
            lost = inner[i] == TLOG_LAYOUT_LOST;
        }
        for (MPI_Count i = 0; i < of.types; i++)
            free_inner(of.type[i]);
        if (!lost)
            name = tlog_recipe_add((const int64_t *)recipe, length);
    }
    free(recipe);
    free(of.integer);
    free(of.address);
    free(of.large_count);
    free(of.type);
    return name;
}

uint32_t tlog_layout_of_type(struct tlog_mpi_thread *thread, MPI_Datatype type)
{
    uint32_t layout = tlog_type(TLOG_LOOKUP(thread), type).layout;
    if (layout)
        return layout;
    tlog_leave_fast_path(&thread->recorder);
    int saved_errno = errno;
    int allowance = MOST_INNER_TYPES;
    int64_t name = tlog_recipes_are_full() ? TLOG_LAYOUT_LOST : decode(type, 0, &allowance);
    layout = name > 0 ? (uint32_t)name : TLOG_LAYOUT_LOST;
    tlog_type_keep_layout(thread, type, layout, tlog_layout_offset(layout));
    errno = saved_errno;
    return layout;
}

int64_t tlog_layout_offset(uint32_t layout)
{
    const struct tlog_type_recipe *recipe = (const void *)tlog_recipe(layout);
    return recipe ? recipe->offset : 0;
}

int64_t tlog_name_type(struct tlog_mpi_thread *thread, MPI_Datatype type)
{
    struct tlog_type known = tlog_type(TLOG_LOOKUP(thread), type);
    if (known.size == 0)
        return 0;
    return known.number ? -(int64_t)known.number : tlog_layout_of_type(thread, type);
}

uint64_t tlog_named_type_size(int64_t name)
{
    if (name > 0)
        return (uint64_t)((const struct tlog_type_recipe *)tlog_recipe((uint32_t)name))->size;
    int size = 0;
    PMPI_Type_size(tlog_make_type(name), &size);
    return (uint64_t)size;
}
