#include "wrappers/mpi_state/world_ranks.h"

#include <stdlib.h>

#ifdef OPEN_MPI
/* Open MPI searches the target group for each member, which for the whole world takes P * P / 2
 * steps. So the next members are guessed from the stride of the last, and looked for in a small
 * group of just the guesses. Only a member that breaks the stride is searched in the world. */
enum { MOST_GUESSES = 64 };

/* Returns how many of the members from `next` on were guessed right, which are then filled in. */
static int guess(MPI_Group group, MPI_Group world, const int *members, int *next, int count,
                 int stride)
{
    int world_size = 0, found[MOST_GUESSES], guesses = 0, right = 0;
    PMPI_Group_size(world, &world_size);
    for (int rank = next[-1] + stride; guesses < count && rank >= 0 && rank < world_size;
         rank += stride)
        next[guesses++] = rank;
    MPI_Group guessed;
    if (guesses == 0 || PMPI_Group_incl(world, guesses, next, &guessed) != MPI_SUCCESS)
        return 0;
    if (PMPI_Group_translate_ranks(group, guesses, members, guessed, found) == MPI_SUCCESS)
        while (right < guesses && found[right] == right)
            right++;
    PMPI_Group_free(&guessed);
    return right;
}

static bool translate(MPI_Group group, int size, const int *members, MPI_Group world, int *ranks)
{
    for (int done = 0, stride = 0; done < size;) {
        int count = size - done < MOST_GUESSES ? size - done : MOST_GUESSES;
        int right = stride ? guess(group, world, members + done, ranks + done, count, stride) : 0;
        done += right;
        if (right == count)
            continue;
        if (PMPI_Group_translate_ranks(group, 1, members + done, world, ranks + done) !=
                MPI_SUCCESS ||
            ranks[done] < 0)
            return false;
        /* After a jump to the next row of a block, the stride within a row holds again. */
        if (right == 0 && done > 0)
            stride = ranks[done] - ranks[done - 1];
        done++;
    }
    return true;
}
#else
/* Not as for Open MPI, since MPICH goes through the whole world to make even a small group. */
static bool translate(MPI_Group group, int size, const int *members, MPI_Group world, int *ranks)
{
    bool found = PMPI_Group_translate_ranks(group, size, members, world, ranks) == MPI_SUCCESS;
    for (int member = 0; member < size; member++)
        found &= ranks[member] >= 0;
    return found;
}
#endif

bool tlog_world_ranks(MPI_Group group, int size, MPI_Group world, int *ranks)
{
    int *members = calloc((size_t)size, sizeof *members);
    for (int member = 0; members && member < size; member++)
        members[member] = member;
    bool found = members && translate(group, size, members, world, ranks);
    free(members);
    return found;
}
