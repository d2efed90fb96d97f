#include "libtrace/record/host.h"

#include "libtrace/format/hash.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/timex.h>
#include <time.h>
#include <unistd.h>

void tlog_host_name(char *name, size_t size)
{
    memset(name, 0, size);
    gethostname(name, size - 1);
}

void tlog_describe_process(struct tlog_rank_file *facts)
{
    tlog_host_name(facts->host, sizeof facts->host);
    snprintf(facts->program, sizeof facts->program, "%s", program_invocation_short_name);
    facts->pid = (uint32_t)getpid();
    facts->process_start = tlog_process_stat(getpid(), TLOG_STAT_START_TIME);
    facts->host_cores = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
    cpu_set_t cores;
    facts->cores = sched_getaffinity(0, sizeof cores, &cores) == 0 ? (uint32_t)CPU_COUNT(&cores)
                                                                   : facts->host_cores;
}

/* Unlike getrusage, this starts anew at exec, and so leaves out the launcher. */
uint64_t tlog_peak_memory(void)
{
    static const char name[] = "\nVmHWM:";
    char status[2048];
    tlog_read_text("/proc/thread-self/status", status, sizeof status);
    const char *line = strstr(status, name);
    return line ? strtoull(line + strlen(name), NULL, 10) * 1024 : 0;
}

void tlog_describe_realtime(struct tlog_rank_file *facts)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    facts->realtime_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    struct ntptimeval state;
    int result = ntp_gettime(&state);
    facts->realtime_error_ns = result < 0 || result == TIME_ERROR ? -1 : state.maxerror * 1000;
}

static uint64_t hash_variables(uint64_t seed, const char *const *names)
{
    for (; *names; names++) {
        const char *value = getenv(*names);
        seed = value ? tlog_hash_bytes(seed, value, strlen(value) + 1) : seed;
    }
    return seed;
}

/* MPICH's launcher exports no job id, but its proxy on every node is told the same address. Intel's
 * exports one. Both number the jobs that a job spawns. */
static uint64_t hydra_key(void)
{
    static const char *const intel[] = {"I_MPI_HYDRA_UUID", NULL};
    pid_t pid = getppid();
    for (int level = 0; level < 16 && pid > 1; level++) {
        char path[64], words[4096];
        snprintf(path, sizeof path, "/proc/%d/cmdline", (int)pid);
        size_t length = tlog_read_text(path, words, sizeof words);
        if (strstr(words, "hydra_pmi_proxy")) {
            uint64_t job = hash_variables(0, intel), group = 0;
            const char *previous = "";
            for (const char *word = words; word < words + length; word += strlen(word) + 1) {
                if (strcmp(previous, "--control-port") == 0)
                    job = tlog_hash_bytes(0, word, strlen(word));
                else if (strcmp(previous, "--pgid") == 0)
                    group = strtoull(word, NULL, 10);
                previous = word;
            }
            return job ? tlog_hash(job, group) : 0;
        }
        pid = (pid_t)tlog_process_stat(pid, TLOG_STAT_PARENT);
    }
    return 0;
}

static uint64_t launcher_key(void)
{
    /* The first variable of a row tells the launcher. One that runs inside another comes first. */
    static const char *const launchers[][4] = {
        {"I_MPI_HYDRA_UUID"},
        {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"},
        {"PALS_APID"},
        {"ALPS_APP_ID"},
        {"FLUX_JOB_ID", "FLUX_JOB_ID_PATH"},
        {"SLURM_STEP_ID", "SLURM_JOB_ID", "SLURM_RESTART_COUNT"},
    };
    /* A container may hide the launcher. Then only the batch system tells jobs apart. */
    static const char *const batch_jobs[] = {"SLURM_JOB_ID", "PBS_JOBID",   "LSB_JOBID",
                                             "JOB_ID",       "SGE_TASK_ID", NULL};
    uint64_t key = hydra_key();
    for (size_t index = 0; !key && index < sizeof launchers / sizeof *launchers; index++)
        if (getenv(launchers[index][0]))
            key = hash_variables(0, launchers[index]);
    return key ? key : hash_variables(0, batch_jobs);
}

uint64_t tlog_job_key(uint32_t ranks)
{
    if (ranks > 1)
        return tlog_hash(launcher_key(), ranks);
    char host[64];
    tlog_host_name(host, sizeof host);
    uint64_t process =
        tlog_hash((uint64_t)getpid(), tlog_process_stat(getpid(), TLOG_STAT_START_TIME));
    return tlog_hash_bytes(process, host, strlen(host));
}
