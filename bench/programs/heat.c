/* The heat equation on the unit square, by implicit Euler steps with PETSc.
 *
 *   mpicc -g -O2 heat.c -o heat $(pkg-config --cflags --libs PETSc) -lm
 *   mpiexec -n 2 ./heat [-steps 100] [-da_grid_x 192 -da_grid_y 192] [-ksp_type pipecg] [-uneven 4]
 *
 * With -uneven N, the last rank does N times as much work in `react`. The result stays the same.
 */
#include <petscdmda.h>
#include <petscksp.h>

static const PetscReal time_step = 1e-4;

/* I - dt * Laplacian, with a temperature of 0 outside the grid. */
static PetscErrorCode assemble(DM grid, Mat matrix)
{
    DMDALocalInfo info;
    PetscCall(DMDAGetLocalInfo(grid, &info));
    PetscReal across = time_step * (info.mx + 1) * (info.mx + 1);
    PetscReal up = time_step * (info.my + 1) * (info.my + 1);
    for (PetscInt j = info.ys; j < info.ys + info.ym; j++) {
        for (PetscInt i = info.xs; i < info.xs + info.xm; i++) {
            MatStencil row = {.j = j, .i = i};
            MatStencil columns[5] = {row};
            PetscScalar values[5] = {1 + 2 * across + 2 * up};
            PetscInt count = 1;
            for (int side = 0; side < 4; side++) {
                MatStencil next = {.j = j + (side == 0) - (side == 1),
                                   .i = i + (side == 2) - (side == 3)};
                if (next.i < 0 || next.i >= info.mx || next.j < 0 || next.j >= info.my)
                    continue;
                columns[count] = next;
                values[count++] = side < 2 ? -up : -across;
            }
            PetscCall(MatSetValuesStencil(matrix, 1, &row, count, columns, values, INSERT_VALUES));
        }
    }
    PetscCall(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
    return 0;
}

/* Heat from a reaction that quickens as it warms. Repeating the sum changes only the time. */
__attribute__((noinline)) static PetscErrorCode react(Vec temperature, Vec heated, PetscInt repeats)
{
    const PetscScalar *before;
    PetscScalar *after;
    PetscInt size;
    PetscCall(VecGetLocalSize(temperature, &size));
    PetscCall(VecGetArrayRead(temperature, &before));
    PetscCall(VecGetArray(heated, &after));
    for (PetscInt repeat = 0; repeat < repeats; repeat++) {
        for (PetscInt point = 0; point < size; point++) {
            PetscScalar rate = 1;
            for (int term = 40; term > 0; term--)
                rate = 1 + rate * before[point] / term;
            after[point] = before[point] + time_step * rate;
        }
    }
    PetscCall(VecRestoreArray(heated, &after));
    PetscCall(VecRestoreArrayRead(temperature, &before));
    return 0;
}

static PetscErrorCode march(KSP solver, Vec temperature, PetscInt steps, PetscInt repeats)
{
    Vec heated;
    PetscInt iterations = 0;
    PetscReal hottest = 0, total;
    PetscCall(VecDuplicate(temperature, &heated));
    for (PetscInt step = 0; step < steps; step++) {
        PetscInt taken;
        PetscCall(react(temperature, heated, repeats));
        PetscCall(KSPSolve(solver, heated, temperature));
        PetscCall(KSPGetIterationNumber(solver, &taken));
        iterations += taken;
        PetscCall(VecMax(temperature, NULL, &hottest));
    }
    PetscCall(VecNorm(temperature, NORM_1, &total));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%d steps, %d iterations, hottest %.9e, total %.9e\n",
                          (int)steps, (int)iterations, (double)hottest, (double)total));
    PetscCall(VecDestroy(&heated));
    return 0;
}

int main(int argc, char **argv)
{
    PetscInt steps = 100, uneven = 1;
    int rank, ranks;
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(PetscOptionsGetInt(NULL, NULL, "-steps", &steps, NULL));
    PetscCall(PetscOptionsGetInt(NULL, NULL, "-uneven", &uneven, NULL));
    PetscCheck(uneven >= 1, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "-uneven must be at least 1");
    MPI_Comm_rank(PETSC_COMM_WORLD, &rank);
    MPI_Comm_size(PETSC_COMM_WORLD, &ranks);

    DM grid;
    Mat matrix;
    Vec temperature;
    PetscCall(DMDACreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR,
                           192, 192, PETSC_DECIDE, PETSC_DECIDE, 1, 1, NULL, NULL, &grid));
    PetscCall(DMSetFromOptions(grid));
    PetscCall(DMSetUp(grid));
    PetscCall(DMCreateMatrix(grid, &matrix));
    PetscCall(DMCreateGlobalVector(grid, &temperature));
    PetscCall(VecSet(temperature, 1));
    PetscCall(assemble(grid, matrix));

    KSP solver;
    PC preconditioner;
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &solver));
    PetscCall(KSPSetOperators(solver, matrix, matrix));
    PetscCall(KSPSetType(solver, KSPCG));
    PetscCall(KSPGetPC(solver, &preconditioner));
    PetscCall(PCSetType(preconditioner, PCJACOBI));
    PetscCall(KSPSetTolerances(solver, 1e-8, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
    PetscCall(KSPSetFromOptions(solver));

    PetscCall(march(solver, temperature, steps, rank == ranks - 1 ? uneven : 1));

    PetscCall(KSPDestroy(&solver));
    PetscCall(VecDestroy(&temperature));
    PetscCall(MatDestroy(&matrix));
    PetscCall(DMDestroy(&grid));
    PetscCall(PetscFinalize());
    return 0;
}
