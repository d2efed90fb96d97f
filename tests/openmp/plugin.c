/* A library with a parallel region. Its result is wrong if its calls reach different runtimes. */
#include <omp.h>

int count_threads(void)
{
    int sum = 0;
#pragma omp parallel num_threads(3) reduction(+ : sum)
    {
#pragma omp for schedule(dynamic)
        for (int index = 0; index < 10; index++)
            sum += 100;
        sum += omp_get_num_threads() + omp_get_thread_num();
    }
    return sum;
}
