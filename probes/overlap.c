/* Times communication and work, apart and overlapped, for `tlog bench overlap`.
 *
 * Arguments: REPETITIONS ORDER SLEEP_S THREADS OVERSUBSCRIBE, then for each case
 * OPERATION DOUBLES none|polling|library|thread spare|busy static|dynamic. */
#include "probes/work.h"

#include <string.h>

enum { SETTINGS = 5, CASE_WORDS = 5, LEAST_WARM_UPS = 3, MOST_WARM_UPS = 20, RUNS_IN_A_ROW = 4 };
static const double warm_up_s = 0.02;

/* The first five are the slowest rank's times. The last two are means over the ranks, as in the
 * OSU benchmarks: the non-blocking time, and the part of the overlapped time that is not work. */
enum { BLOCKING, NONBLOCKING, WORK, SEQUENTIAL, OVERLAPPED, PURE, EXPOSED, FIGURES };
static const char *const figure_names[FIGURES] = {
    "blocking", "nonblocking", "work", "sequential", "overlapped", "pure", "exposed"};

static int repetitions, threads;
static bool sleeps, oversubscribe, allows_threads;

static bool is(const char *word, const char *text)
{
    return strcmp(word, text) == 0;
}

static bool has_progress_thread(void)
{
#ifndef OPEN_MPI
    static const char *const names[] = {PROBE_PROGRESS_VARIABLES};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *value = getenv(names[i]);
        if (value && *value && (strchr("1yYtTeE", *value) || !strcasecmp(value, "on")))
            return true;
    }
#endif
    return false;
}

static double begin_together(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    return now();
}

static void start_and_wait(struct operation *operation)
{
    MPI_Status statuses[MOST_REQUESTS];
    start_operation(operation);
    MPI_Waitall(operation->pending, operation->requests, statuses);
}

/* The last of a few runs. The first ones after the work find the caches cold and take a third
 * longer, which would count as overlap. */
static double time_alone(struct operation *operation, void (*form)(struct operation *))
{
    double time_s = 0;
    for (int run = 0; run < RUNS_IN_A_ROW; run++) {
        const double begin = begin_together();
        form(operation);
        time_s = now() - begin;
    }
    return time_s;
}

static void time_overlapped(struct operation *operation, const struct team *team, enum duty duty,
                            double *figures)
{
    const double begin = begin_together();
    if (duty == DUTY_COMMUNICATE) {
        const double longest_s = work(team, duty, operation).longest_s;
        figures[OVERLAPPED] = now() - begin;
        figures[EXPOSED] = figures[OVERLAPPED] - longest_s;
        return;
    }
    MPI_Status statuses[MOST_REQUESTS];
    start_operation(operation);
    const double started = now();
    const double polling_s = work(team, duty, operation).polling_s;
    const double worked = now();
    MPI_Waitall(operation->pending, operation->requests, statuses);
    figures[OVERLAPPED] = now() - begin;
    figures[EXPOSED] = figures[OVERLAPPED] - (worked - started) + polling_s;
}

/* Each repetition has every phase, so that a change in the machine's speed touches all alike. */
static void repeat_once(struct operation *operation, const struct team *team, enum duty duty,
                        double *figures)
{
    /* Otherwise the form that is timed first would seem slower. */
    time_alone(operation, run_blocking);
    figures[PURE] = figures[NONBLOCKING] = time_alone(operation, start_and_wait);
    figures[BLOCKING] = time_alone(operation, run_blocking);

    double begin = begin_together();
    work(team, DUTY_NONE, NULL);
    figures[WORK] = now() - begin;

    begin = begin_together();
    run_blocking(operation);
    work(team, DUTY_NONE, NULL);
    figures[SEQUENTIAL] = now() - begin;

    time_overlapped(operation, team, duty, figures);
}

static void measure(struct operation *operation, const struct team *team, enum duty duty)
{
    double(*samples)[FIGURES] = allocate(repetitions, sizeof *samples);
    const double begin = now();
    for (int done = 0, is_warm = false; !is_warm;) {
        repeat_once(operation, team, duty, samples[0]);
        is_warm = ++done >= LEAST_WARM_UPS && (done == MOST_WARM_UPS || now() - begin > warm_up_s);
        MPI_Bcast(&is_warm, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }
    for (int i = 0; i < repetitions; i++)
        repeat_once(operation, team, duty, samples[i]);

    double *column = allocate(repetitions, sizeof *column);
    for (int figure = 0; figure < FIGURES; figure++) {
        const bool is_mean = figure >= PURE;
        for (int i = 0; i < repetitions; i++)
            column[i] = samples[i][figure] / (is_mean ? job.ranks : 1);
        MPI_Allreduce(MPI_IN_PLACE, column, repetitions, MPI_DOUBLE, is_mean ? MPI_SUM : MPI_MAX,
                      MPI_COMM_WORLD);
        say_samples(figure_names[figure], column, repetitions);
    }
    free(column);
    free((void *)samples);
}

static int threads_granted(int wanted)
{
    int granted = 0;
#pragma omp parallel num_threads(wanted) reduction(+ : granted)
    granted++;
    MPI_Allreduce(MPI_IN_PLACE, &granted, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    return granted;
}

static const char *obstacle_to(const char *progress, const struct team *team)
{
    const int size = team->workers + team->master_rests;
    if (is(progress, "library") && !has_progress_thread())
#ifdef OPEN_MPI
        return "Open MPI has no progress thread";
#else
        return "the job was started without MPIR_CVAR_ASYNC_PROGRESS=1";
#endif
    if (!is(progress, "library") && has_progress_thread())
        return "the job was started with the library's progress thread";
    if (team->workers < 1)
        return "a spare core needs two cores for each rank";
    if (is(progress, "thread") && size < 2)
        return "a communicating thread needs two cores for each rank";
    if (size > 1 && !allows_threads)
        return "the MPI library does not allow threads";
    return threads_granted(size) < size ? "OpenMP gives too few threads; see OMP_THREAD_LIMIT"
                                        : NULL;
}

static void run_case(char **words, bool follows_static_twin)
{
    const char *progress = words[2];
    const bool spare = is(words[3], "spare");
    const struct team team = {sleeps ? 1 : threads - spare, is(words[4], "dynamic"),
                              spare && is(progress, "thread")};
    struct operation operation;
    const char *obstacle = obstacle_to(progress, &team);
    if (!obstacle && team.workers == 1 && follows_static_twin)
        obstacle = "with one computing thread, the dynamic schedule is the static one";
    if (!obstacle)
        obstacle = open_operation(&operation, words[0], (int)strtol(words[1], NULL, 10));
    if (obstacle) {
        say("skip %s", obstacle);
        return;
    }
    say("case %d", team.workers);
    measure(&operation, &team,
            is(progress, "thread")    ? DUTY_COMMUNICATE
            : is(progress, "polling") ? DUTY_POLL
                                      : DUTY_NONE);
    close_operation(&operation);
}

static bool differ_only_in_schedule(char **one, char **other)
{
    for (int i = 0; i < CASE_WORDS - 1; i++)
        if (!is(one[i], other[i]))
            return false;
    return true;
}

int probe_overlap(int argc, char **argv)
{
    allows_threads = start_probe(&argc, &argv, MPI_THREAD_FUNNELED, SETTINGS);
    omp_set_dynamic(0);
    repetitions = (int)strtol(argv[1], NULL, 10);
    const double sleep_s = strtod(argv[3], NULL);
    sleeps = sleep_s > 0;
    threads = (int)strtol(argv[4], NULL, 10);
    oversubscribe = is(argv[5], "1");
    const int cores = job.cores.each_rank;
    if (threads == 0)
        threads = cores > 0 ? cores : 1;

    const char *obstacle = NULL;
    if (job.ranks < 2)
        obstacle = "it takes at least two ranks, and the job had one";
    else if (threads > cores && !oversubscribe)
        obstacle = cores == 0 ? "there are more ranks than cores; see --oversubscribe"
                              : "--threads asks for more threads than cores; see --oversubscribe";
    else
        obstacle = prepare_work((int)strtol(argv[2], NULL, 10), sleep_s);
    if (obstacle)
        say("refuse %s", obstacle);
    else if (threads > cores)
        say("oversubscribed");
    char **first = argv + 1 + SETTINGS;
    for (char **words = first; !obstacle && words + CASE_WORDS <= argv + argc; words += CASE_WORDS)
        run_case(words, words != first && differ_only_in_schedule(words, words - CASE_WORDS));
    return finish_probe();
}
