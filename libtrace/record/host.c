#include "libtrace/record/host.h"

#include "libtrace/record/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/timex.h>
#include <time.h>
#include <unistd.h>

enum { STAT_PARENT = 4, STAT_START_TIME = 22 };

size_t tlog_read_text(const char *path, char *text, size_t size)
{
    ssize_t length = 0;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        length = read(file, text, size - 1);
        close(file);
    }
    size_t kept = length > 0 ? (size_t)length : 0;
    text[kept] = '\0';
    return kept;
}

void tlog_host_name(char *name, size_t size)
{
    memset(name, 0, size);
    gethostname(name, size - 1);
}

static uint64_t stat_field(pid_t pid, int field)
{
    char path[64], text[1024];
    snprintf(path, sizeof path, "/proc/%d/stat", (int)pid);
    tlog_read_text(path, text, sizeof text);
    /* Field 2 is the program's name, which may hold spaces and brackets. */
    const char *cursor = strrchr(text, ')');
    for (int passed = 2; cursor && passed < field; passed++)
        cursor = strchr(cursor + 1, ' ');
    return cursor ? strtoull(cursor, NULL, 10) : 0;
}

void tlog_describe_process(struct tlog_rank_file *facts)
{
    tlog_host_name(facts->host, sizeof facts->host);
    snprintf(facts->program, sizeof facts->program, "%s", program_invocation_short_name);
    facts->pid = (uint32_t)getpid();
    facts->process_start = stat_field(getpid(), STAT_START_TIME);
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

/* MPICH's launcher exports no job id, but its proxy on every node is told the same address. */
static uint64_t hydra_key(void)
{
    pid_t pid = getppid();
    for (int level = 0; level < 16 && pid > 1; level++) {
        char path[64], words[4096];
        snprintf(path, sizeof path, "/proc/%d/cmdline", (int)pid);
        size_t length = tlog_read_text(path, words, sizeof words);
        if (strstr(words, "hydra_pmi_proxy")) {
            uint64_t key = 0;
            const char *previous = "";
            for (const char *word = words; word < words + length; word += strlen(word) + 1) {
                if (strcmp(previous, "--control-port") == 0 || strcmp(previous, "--pgid") == 0)
                    key = tlog_hash_bytes(key, word, strlen(word));
                previous = word;
            }
            return key;
        }
        pid = (pid_t)stat_field(pid, STAT_PARENT);
    }
    return 0;
}

static uint64_t variable_key(uint64_t seed, const char *name)
{
    const char *value = getenv(name);
    return value ? tlog_hash_bytes(seed, value, strlen(value)) : 0;
}

static uint64_t process_key(pid_t pid)
{
    return tlog_hash((uint64_t)pid, stat_field(pid, STAT_START_TIME));
}

uint64_t tlog_job_key(bool single_rank)
{
    if (single_rank)
        return process_key(getpid());
    uint64_t key = hydra_key();
    if (!key)
        key = variable_key(0, "PMIX_NAMESPACE");
    if (!key)
        key = variable_key(0, "PALS_APID");
    if (!key)
        key = variable_key(variable_key(0, "SLURM_JOB_ID"), "SLURM_STEP_ID");
    return key ? key : process_key(getppid());
}
