/* The translation for Open MPI, on a stand-in for its groups that counts the comparisons of a
 * search from the front. */
#include "tests/run_suite.h"

#include <check.h>
#include <stdbool.h>
#include <stdlib.h>

typedef struct {
    int size;
    int processes[];
} * MPI_Group;

enum { MPI_SUCCESS, MPI_UNDEFINED = -32766, WORLD = 100000 };

static long comparisons;

static MPI_Group new_group(int size)
{
    MPI_Group group = malloc(sizeof *group + (size_t)size * sizeof(int));
    group->size = size;
    return group;
}

static void PMPI_Group_size(MPI_Group group, int *size)
{
    *size = group->size;
}

static int PMPI_Group_incl(MPI_Group group, int count, const int *ranks, MPI_Group *part)
{
    *part = new_group(count);
    for (int index = 0; index < count; index++) {
        if (ranks[index] < 0 || ranks[index] >= group->size)
            ck_abort_msg("rank %d is outside the group, which would abort the job", ranks[index]);
        (*part)->processes[index] = group->processes[ranks[index]];
    }
    return MPI_SUCCESS;
}

static int PMPI_Group_translate_ranks(MPI_Group from, int count, const int *ranks, MPI_Group to,
                                      int *translated)
{
    for (int index = 0; index < count; index++) {
        int at = 0;
        while (at < to->size && to->processes[at] != from->processes[ranks[index]])
            at++;
        comparisons += at + 1;
        translated[index] = at < to->size ? at : MPI_UNDEFINED;
    }
    return MPI_SUCCESS;
}

static void PMPI_Group_free(MPI_Group *group)
{
    free(*group);
}

#define OPEN_MPI 1
#define TLOG_WRAPPERS_WORLD_RANKS_H
bool tlog_world_ranks(MPI_Group group, int size, MPI_Group world, int *ranks);
#include "wrappers/mpi_state/world_ranks.c" // NOLINT(bugprone-suspicious-include)

/* Rows of `length` members, `stride` apart; each row begins `jump` after the one before. */
static const struct {
    int first, stride, length, jump, rows;
    bool is_in_world;
} shapes[] = {
    {0, 1, WORLD, 0, 1, true},        {WORLD - 1, -1, WORLD, 0, 1, true},
    {5, 316, 316, 0, 1, true},        {7, 1, 46, 2116, 46, true},
    {WORLD - 1, 1, 1, 0, 1, true},    {90000, -977, 3, 13, 9, true},
    {WORLD - 70, 1, 71, 0, 1, false},
};

START_TEST(members_are_found_with_one_search_of_the_world_for_each_row)
{
    MPI_Group world = new_group(WORLD), group = new_group(shapes[_i].length * shapes[_i].rows);
    for (int rank = 0; rank < WORLD; rank++)
        world->processes[rank] = rank;
    for (int member = 0; member < group->size; member++)
        group->processes[member] = shapes[_i].first + member / shapes[_i].length * shapes[_i].jump +
                                   member % shapes[_i].length * shapes[_i].stride;
    static int ranks[WORLD];
    comparisons = 0;
    ck_assert(tlog_world_ranks(group, group->size, world, ranks) == shapes[_i].is_in_world);
    if (shapes[_i].is_in_world)
        ck_assert_mem_eq(ranks, group->processes, (size_t)group->size * sizeof *ranks);
    ck_assert_int_le(comparisons, (shapes[_i].rows + 2L) * WORLD + 64L * group->size);
    free(world);
    free(group);
}

int main(void)
{
    Suite *suite = suite_create("world ranks");
    TCase *tests = tcase_create("world ranks");
    tcase_set_timeout(tests, 60);
    tcase_add_loop_test(tests, members_are_found_with_one_search_of_the_world_for_each_row, 0,
                        sizeof shapes / sizeof *shapes);
    suite_add_tcase(suite, tests);
    return run_suite(suite);
}
