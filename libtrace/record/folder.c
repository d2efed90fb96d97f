#include "libtrace/record/folder.h"

#include "libtrace/format/hash.h"
#include "libtrace/format/liveness.h"
#include "libtrace/format/reader.h"
#include "libtrace/record/host.h"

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

void tlog_path(char *path, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (vsnprintf(path, PATH_MAX, format, arguments) >= PATH_MAX)
        *path = '\0';
    va_end(arguments);
}

void tlog_rank_path(char *path, const char *folder, uint32_t rank, const char *name)
{
    if (rank < TLOG_RANKS_A_FOLDER)
        tlog_path(path, "%s/" TLOG_RAW_FOLDER "/%s", folder, name);
    else
        tlog_path(path, "%s/" TLOG_RAW_FOLDER "/%" PRIu32 "/%s", folder, rank / TLOG_RANKS_A_FOLDER,
                  name);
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

static int make_folder(const char *path)
{
    if (mkdir(path, 0777) == 0 || errno == EEXIST)
        return 0;
    /* For a folder that exists, Lustre and NFS may answer EACCES, EPERM or EROFS. */
    int error = errno;
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode) ? 0 : error;
}

int tlog_make_folders(const char *path)
{
    int error = make_folder(path);
    if (error != ENOENT)
        return error;
    char part[PATH_MAX];
    tlog_path(part, "%s/", path);
    for (char *slash = strchr(part, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        error = *part ? make_folder(part) : 0;
        if (error)
            break;
        *slash = '/';
    }
    return error;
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

/* Creating a symbolic link is atomic and sets its text too. So of several jobs that start at once,
 * one gets the folder, and all can read which. */
static int write_owner(const char *folder, uint64_t key, uint32_t rank)
{
    char path[PATH_MAX], text[32];
    tlog_path(path, "%s/" TLOG_JOB_LINK, folder);
    snprintf(text, sizeof text, "%016" PRIx64 ":%" PRIu32, key, rank);
    return symlink(text, path) == 0 ? 0 : errno;
}

static bool is_owned_by(const char *folder, uint64_t key, uint32_t *first_rank)
{
    char path[PATH_MAX], text[32] = "", *rest;
    tlog_path(path, "%s/" TLOG_JOB_LINK, folder);
    if (readlink(path, text, sizeof text - 1) < 0 || strtoull(text, &rest, 16) != key ||
        *rest != ':')
        return false;
    *first_rank = (uint32_t)strtoul(rest + 1, NULL, 10);
    return true;
}

static int try_claim(const char *folder, void *context)
{
    struct tlog_folder_mark *mark = context;
    int error = holds_run(folder) ? EEXIST : write_owner(folder, mark->key, 0);
    if (error == EEXIST)
        return TAKEN;
    mark->is_written = error == 0;
    char raw[PATH_MAX];
    tlog_path(raw, "%s/" TLOG_RAW_FOLDER, folder);
    return mkdir(raw, 0777) == 0 ? 0 : errno == EEXIST ? TAKEN : errno;
}

/* A launcher may give a later job the same key, as by using a port again. */
static bool is_earlier_job(const char *raw, const struct tlog_folder_joiner *joiner,
                           uint32_t first_rank)
{
    struct tlog_rank_file file;
    struct tlog_problem problem;
    char own_file[32], path[PATH_MAX];
    snprintf(own_file, sizeof own_file, "%" PRIu32 ".rank", joiner->rank);
    tlog_raw_path(path, raw, own_file);
    return access(path, F_OK) == 0 ||
           (joiner->ends_with_others && tlog_read_rank_file(raw, first_rank, &file, &problem) &&
            tlog_liveness_of(raw, &file) == TLOG_RANK_ENDED);
}

static int try_join(const char *folder, void *context)
{
    struct tlog_folder_joiner *joiner = context;
    /* The link is not looked up first, as NFS would remember for a while that it was absent. */
    int error = holds_run(folder) ? EEXIST : write_owner(folder, joiner->key, joiner->rank);
    if (error && error != EEXIST)
        return error;
    joiner->is_first = error == 0;
    char raw[PATH_MAX];
    tlog_path(raw, "%s/" TLOG_RAW_FOLDER, folder);
    uint32_t first_rank;
    if (!joiner->is_first &&
        (!is_owned_by(folder, joiner->key, &first_rank) || holds(folder, "traces.otf2") ||
         is_earlier_job(raw, joiner, first_rank)))
        return TAKEN;
    return make_folder(raw);
}

/* Tries the wanted folder, then NAME-2, NAME-3 and so on. */
static int find_folder(const char *wanted, int (*try)(const char *folder, void *context),
                       void *context, char *folder)
{
    char base[PATH_MAX];
    int error = tlog_make_folders(wanted);
    if (error)
        return error;
    if (!realpath(wanted, base))
        return errno;
    tlog_path(folder, "%s", base);
    for (int sibling = 2; sibling < MAX_SIBLINGS; sibling++) {
        error = try(folder, context);
        if (error != TAKEN)
            return error;
        tlog_path(folder, "%s-%d", base, sibling);
        error = make_folder(folder);
        if (error)
            return error;
    }
    return EEXIST;
}

int tlog_folder_claim(const char *wanted, struct tlog_folder_mark *mark, char *folder)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    mark->key = tlog_hash(tlog_hash(tlog_job_key(1), (uint64_t)now.tv_sec), (uint64_t)now.tv_nsec);
    return find_folder(wanted, try_claim, mark, folder);
}

int tlog_folder_join(const char *wanted, struct tlog_folder_joiner *joiner, char *folder)
{
    return find_folder(wanted, try_join, joiner, folder);
}

int tlog_folder_follow(struct tlog_folder_mark mark, uint32_t rank, const char *local_folder,
                       char *folder, bool *is_fallback)
{
    uint32_t first_rank;
    *is_fallback = mark.is_written ? !is_owned_by(folder, mark.key, &first_rank)
                                   : !holds(folder, TLOG_RAW_FOLDER);
    if (!*is_fallback)
        return 0;
    char wanted[PATH_MAX];
    struct tlog_folder_joiner joiner = {.key = ~mark.key, .rank = rank};
    tlog_path(wanted, "%s", folder);
    if (tlog_folder_join(wanted, &joiner, folder) == 0)
        return 0;
    tlog_path(wanted, "%s/tlog-%016" PRIx64, *local_folder ? local_folder : "/tmp", mark.key);
    return tlog_folder_join(wanted, &joiner, folder);
}

void tlog_folder_unmark(const char *folder)
{
    char path[PATH_MAX];
    tlog_path(path, "%s/" TLOG_JOB_LINK, folder);
    unlink(path);
}

void tlog_folder_tidy(const char *folder, bool is_fallback)
{
    char path[PATH_MAX];
    tlog_path(path, "%s/" TLOG_RAW_FOLDER, folder);
    if (rmdir(path) == 0 && is_fallback)
        rmdir(folder);
}
