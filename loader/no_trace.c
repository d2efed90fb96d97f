/* As the program of `tlog run` ends without having started MPI, says why there is no trace. */
#include "libtrace/record/say.h"
#include "loader/launcher.h"
#include "loader/loader.h"
#include "loader/mpi_library.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file server's clock may be behind ours. */
enum { CLOCK_SLACK_S = 300 };

static bool has_had_children(void)
{
    struct rusage usage;
    return getrusage(RUSAGE_CHILDREN, &usage) == 0 && usage.ru_minflt > 0;
}

static bool has_entry_since(const char *folder, const char *prefix, time_t time)
{
    DIR *entries = opendir(folder);
    bool found = false;
    for (struct dirent *entry; entries && !found && (entry = readdir(entries));) {
        struct stat status;
        found = strncmp(entry->d_name, prefix, strlen(prefix)) == 0 &&
                fstatat(dirfd(entries), entry->d_name, &status, 0) == 0 &&
                S_ISDIR(status.st_mode) && status.st_mtime >= time - CLOCK_SLACK_S;
    }
    if (entries)
        closedir(entries);
    return found;
}

/* A run's folder may have a number after the name that was asked for. */
static bool has_trace_since(time_t time)
{
    static char path[PATH_MAX];
    const char *wanted = getenv("TLOG_DIR");
    if (!wanted || !*wanted)
        return has_entry_since(".", "tlog-", time);
    snprintf(path, sizeof path, "%s/%s", *wanted == '/' ? "/" : ".", wanted);
    char *slash = strrchr(path, '/');
    for (; slash > path + 1 && !slash[1]; slash = strrchr(path, '/'))
        *slash = '\0';
    *slash = '\0';
    return has_entry_since(path, slash + 1, time);
}

__attribute__((destructor)) static void explain_missing_trace(void)
{
    const char *run = getenv(TLOG_RUN_VARIABLE), *name = program_invocation_short_name;
    char *time = NULL;
    if (!run || strtol(run, &time, 10) != getpid() || !tlog_is_first_rank() ||
        tlog_has_seen_mpi_start())
        return;
    if (has_had_children()) {
        if (!has_trace_since(strtol(time, NULL, 10)))
            tlog_say("%s did not start MPI itself, and left no trace here. If it runs an MPI "
                     "program, put tlog run right before that one.",
                     name);
    } else if (tlog_mpi_library()) {
        tlog_say("nothing was recorded: %s never called MPI_Init in %s.", name,
                 tlog_mpi_library()->name);
    } else {
        tlog_say("nothing was recorded: %s loaded no MPI library. If it has MPI linked in "
                 "statically, link it with the shared library.",
                 name);
    }
}
