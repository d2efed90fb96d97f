#include "libtrace/record/folder.h"

#include "libtrace/format/files.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { MAX_SIBLINGS = 100000, TAKEN = -1 };

struct joiner {
    char key[20];
    uint32_t rank;
    bool first;
};

void tlog_path(char *path, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (vsnprintf(path, PATH_MAX, format, arguments) >= PATH_MAX)
        *path = '\0';
    va_end(arguments);
}

void tlog_folder_default_name(char *name, size_t size)
{
    time_t now = time(NULL);
    struct tm local;
    char stamp[32] = "";
    if (localtime_r(&now, &local))
        strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", &local);
    snprintf(name, size, "tlog-%.100s-%s", program_invocation_short_name, stamp);
}

int tlog_make_folders(const char *path)
{
    char part[PATH_MAX];
    tlog_path(part, "%s/", path);
    for (char *slash = strchr(part, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (*part && mkdir(part, 0777) != 0 && errno != EEXIST)
            return errno;
        *slash = '/';
    }
    return 0;
}

static bool holds(const char *folder, const char *name)
{
    char path[PATH_MAX];
    struct stat status;
    tlog_path(path, "%s/%s", folder, name);
    return lstat(path, &status) == 0;
}

static bool holds_run(const char *folder)
{
    return holds(folder, TLOG_RAW_FOLDER) || holds(folder, "traces.otf2") ||
           holds(folder, "traces.def") || holds(folder, "traces");
}

static int make_raw_folder(const char *folder)
{
    char path[PATH_MAX];
    tlog_path(path, "%s/" TLOG_RAW_FOLDER, folder);
    return mkdir(path, 0777) == 0 ? 0 : errno;
}

static int try_claim(const char *folder)
{
    if (holds_run(folder) || holds(folder, "job"))
        return TAKEN;
    /* Of two jobs that start together, mkdir lets one win. */
    int error = make_raw_folder(folder);
    return error == EEXIST ? TAKEN : error;
}

/* A symbolic link gets its name and its text in one step, so it can carry the job's key. */
static int try_join(const char *folder, struct joiner *joiner)
{
    char path[PATH_MAX], owner[sizeof joiner->key] = "", own_file[64];
    tlog_path(path, "%s/job", folder);
    if (!holds_run(folder)) {
        joiner->first = symlink(joiner->key, path) == 0;
        if (!joiner->first && errno != EEXIST)
            return errno;
    }
    snprintf(own_file, sizeof own_file, TLOG_RAW_FOLDER "/%" PRIu32 ".rank", joiner->rank);
    if (readlink(path, owner, sizeof owner - 1) < 0 || strcmp(owner, joiner->key) != 0 ||
        holds(folder, own_file) || holds(folder, "traces.otf2"))
        return TAKEN;
    int error = make_raw_folder(folder);
    return error == EEXIST ? 0 : error;
}

static int find_folder(const char *wanted, struct joiner *joiner, char *folder)
{
    char base[PATH_MAX];
    int error = tlog_make_folders(wanted);
    if (error)
        return error;
    if (!realpath(wanted, base))
        return errno;
    tlog_path(folder, "%s", base);
    for (int sibling = 2; sibling < MAX_SIBLINGS; sibling++) {
        error = joiner ? try_join(folder, joiner) : try_claim(folder);
        if (error != TAKEN)
            return error;
        tlog_path(folder, "%s-%d", base, sibling);
        if (mkdir(folder, 0777) != 0 && errno != EEXIST)
            return errno;
    }
    return EEXIST;
}

int tlog_folder_claim(const char *wanted, char *folder)
{
    return find_folder(wanted, NULL, folder);
}

int tlog_folder_join(const char *wanted, uint64_t job_key, uint32_t rank, char *folder, bool *first)
{
    struct joiner joiner = {.rank = rank};
    snprintf(joiner.key, sizeof joiner.key, "%016" PRIx64, job_key);
    int error = find_folder(wanted, &joiner, folder);
    *first = joiner.first;
    return error;
}
