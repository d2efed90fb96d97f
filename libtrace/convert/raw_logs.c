/* Moves, copies and removes raw logs, but never what only they hold. */
#include "libtrace/convert/archive.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

/* Gives the rank if the name is one that the recorder makes. */
static bool is_raw_file(const char *name, uint32_t *rank)
{
    char *rest;
    *rank = (uint32_t)strtoul(name, &rest, 10);
    if (rest == name)
        return false;
    if (*rest != '-')
        return strcmp(rest, ".rank") == 0;
    rest += 1 + strspn(rest + 1, "0123456789");
    if (strncmp(rest, ".samples.", strlen(".samples.")) == 0 ||
        strncmp(rest, ".other.", strlen(".other.")) == 0)
        rest = strchr(rest + 1, '.');
    return strcmp(rest, ".log") == 0 || strcmp(rest, ".ring") == 0;
}

static bool read_link(DIR *raw, const char *name, struct path *target)
{
    ssize_t size = readlinkat(dirfd(raw), name, target->text, sizeof target->text - 1);
    target->text[size > 0 ? size : 0] = '\0';
    return size > 0;
}

/* The recorder names them tlog-NAME-XXXXXX. Anything else was linked by someone else. */
static void remove_target(const struct path *target, const char *name)
{
    struct path prefix;
    const char *slash = strrchr(target->text, '/');
    path_format(&prefix, "tlog-%s-", name);
    if (target->text[0] == '/' && strncmp(slash + 1, prefix.text, strlen(prefix.text)) == 0)
        unlink(target->text);
}

static bool copy_file(int from, int to)
{
    ssize_t count;
    do
        count = sendfile(to, from, NULL, 1 << 30);
    while (count > 0 || (count < 0 && errno == EINTR));
    return count == 0 && fsync(to) == 0;
}

static bool replace_link(DIR *raw, const char *name, int from, struct failure *failure)
{
    struct path part;
    path_format(&part, "%s.part", name);
    int to =
        openat(dirfd(raw), part.text, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
    bool copied = to >= 0 && copy_file(from, to);
    if (!copied || renameat(dirfd(raw), part.text, dirfd(raw), name) != 0) {
        copied = fail_to(failure, "collect", name);
        unlinkat(dirfd(raw), part.text, 0);
    }
    if (to >= 0)
        close(to);
    return copied;
}

static bool collect(DIR *raw, const char *name, const struct path *target, struct failure *failure)
{
    struct stat status;
    int from = openat(dirfd(raw), name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool moved = from >= 0 && fstat(from, &status) == 0 && S_ISREG(status.st_mode) &&
                 replace_link(raw, name, from, failure);
    if (from >= 0)
        close(from);
    if (moved)
        remove_target(target, name);
    return moved;
}

bool tlog_collect_raw_logs(const char *folder, struct tlog_convert_result *result)
{
    *result = (struct tlog_convert_result){.complete = true};
    struct failure failure = {""};
    struct path path;
    DIR *raw = opendir(path_format(&path, "%s/" TLOG_RAW_FOLDER, folder));
    if (!raw) {
        fail_to(&failure, "read", path.text);
        return conclude(result, &failure);
    }
    sigset_t signals = hold_file_size_signal();
    for (const struct dirent *entry; !failed(&failure) && (entry = readdir(raw));) {
        uint32_t rank;
        struct path target;
        struct tlog_rank_file file;
        struct tlog_problem problem;
        if (!is_raw_file(entry->d_name, &rank) || !read_link(raw, entry->d_name, &target))
            continue;
        bool known = tlog_read_rank_file(path.text, rank, &file, &problem);
        if (known && process_liveness(&file) == RANK_ENDED &&
            collect(raw, entry->d_name, &target, &failure)) {
            result->events++;
            continue;
        }
        result->complete = false;
        snprintf(result->message, sizeof result->message, "%s/%s is still a link to %.150s on %s",
                 TLOG_RAW_FOLDER, entry->d_name, target.text, known ? file.host : "some host");
    }
    release_file_size_signal(&signals);
    closedir(raw);
    return conclude(result, &failure);
}

/* A flush in the meantime overwrites the records that the copied header speaks of. */
static bool copy_ring(int from, int to)
{
    enum { ATTEMPTS = 1000 };
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        struct tlog_ring_header before, after;
        char part[1 << 14];
        if (pread(from, &before, sizeof before, 0) != sizeof before || lseek(to, 0, SEEK_SET) < 0 ||
            !write_all(to, &before, sizeof before))
            return false;
        ssize_t size;
        for (off_t at = sizeof before; (size = pread(from, part, sizeof part, at)) > 0; at += size)
            if (!write_all(to, part, (size_t)size))
                return false;
        if (size < 0 || pread(from, &after, sizeof after, 0) != sizeof after)
            return false;
        if (after.flushed == before.flushed && before.flushed <= before.position &&
            before.position - before.flushed <= before.capacity)
            return true;
    }
    errno = EBUSY;
    return false;
}

static int create_copy(const char *output, const char *name, struct path *path)
{
    path_format(path, "%s/" TLOG_RAW_FOLDER "/%s", output, name);
    return open(path->text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

/* A file that is absent is left for the reader to explain. */
static void copy_if_present(DIR *raw, const char *name, const char *output,
                            bool (*copy)(int from, int to), struct failure *failure)
{
    struct path path;
    int from = openat(dirfd(raw), name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (from < 0) {
        if (errno != ENOENT)
            fail_to(failure, "read", name);
        return;
    }
    int to = create_copy(output, name, &path);
    if (to < 0 || !copy(from, to))
        fail_to(failure, "write", path.text);
    if (to >= 0)
        close(to);
    close(from);
}

/* The ring goes first: whatever it calls flushed is in the log from then on. */
static void copy_log(DIR *raw, uint32_t rank, uint32_t number, const char *output,
                     struct failure *failure)
{
    struct path name;
    path_format(&name, TLOG_LOG_STEM ".ring", TLOG_LOG_STEM_OF(rank, number));
    copy_if_present(raw, name.text, output, copy_ring, failure);
    path_format(&name, TLOG_LOG_STEM ".log", TLOG_LOG_STEM_OF(rank, number));
    copy_if_present(raw, name.text, output, copy_file, failure);
}

static void copy_rank(DIR *raw, const char *raw_path, struct tlog_rank_file file,
                      const char *output, struct failure *failure)
{
    struct path name, path;
    if (process_liveness(&file) == RANK_ALIVE)
        file.pid = 0;
    int to = create_copy(output, path_format(&name, "%u.rank", file.rank), &path);
    if (to < 0 || !write_all(to, &file, sizeof file))
        fail_to(failure, "write", path.text);
    if (to >= 0)
        close(to);
    for (uint32_t thread = 0; thread < file.threads && !failed(failure); thread++) {
        copy_log(raw, file.rank, thread, output, failure);
        copy_log(raw, file.rank, TLOG_SAMPLE_LOG | thread, output, failure);
    }
    for (uint32_t other = TLOG_SAMPLE_LOG | TLOG_OTHER_THREAD;
         !failed(failure) && tlog_log_exists(raw_path, file.rank, other); other++)
        copy_log(raw, file.rank, other, output, failure);
}

bool tlog_copy_raw_logs(const char *folder, const char *output, struct tlog_convert_result *result)
{
    *result = (struct tlog_convert_result){0};
    struct failure failure = {""};
    struct path path, copies;
    DIR *raw = opendir(path_format(&path, "%s/" TLOG_RAW_FOLDER, folder));
    if (!raw) {
        fail_to(&failure, "read", path.text);
        return conclude(result, &failure);
    }
    make_folders(path_format(&copies, "%s/" TLOG_RAW_FOLDER, output));
    sigset_t signals = hold_file_size_signal();
    for (const struct dirent *entry; !failed(&failure) && (entry = readdir(raw));) {
        uint32_t rank;
        struct tlog_rank_file file;
        struct tlog_problem problem;
        if (is_raw_file(entry->d_name, &rank) && strstr(entry->d_name, ".rank") &&
            tlog_read_rank_file(path.text, rank, &file, &problem) &&
            process_liveness(&file) != RANK_ELSEWHERE) {
            copy_rank(raw, path.text, file, output, &failure);
            result->events++;
        }
    }
    release_file_size_signal(&signals);
    closedir(raw);
    return conclude(result, &failure);
}

static void check_ranks(DIR *raw, const char *path, struct failure *failure)
{
    for (const struct dirent *entry; !failed(failure) && (entry = readdir(raw));) {
        uint32_t rank;
        struct tlog_rank_file file;
        struct tlog_problem problem;
        if (is_raw_file(entry->d_name, &rank) && strstr(entry->d_name, ".rank") &&
            tlog_read_rank_file(path, rank, &file, &problem) && !file.finished &&
            process_liveness(&file) != RANK_ENDED)
            fail(failure, "the raw logs are kept, since rank %u may still be running on %s", rank,
                 file.host);
    }
    rewinddir(raw);
}

bool tlog_remove_raw_logs(const char *folder, struct tlog_convert_result *result)
{
    *result = (struct tlog_convert_result){.complete = true};
    struct failure failure = {""};
    struct path path;
    DIR *raw = opendir(path_format(&path, "%s/" TLOG_RAW_FOLDER, folder));
    if (!raw) {
        if (errno != ENOENT)
            fail_to(&failure, "read", path.text);
        return conclude(result, &failure);
    }
    check_ranks(raw, path.text, &failure);
    if (!archive_holds_all_logs(folder))
        fail(&failure, "the raw logs are kept, since %s/%s does not hold all of them", folder,
             ANCHOR_FILE);

    for (const struct dirent *entry; !failed(&failure) && (entry = readdir(raw));) {
        uint32_t rank;
        struct path target;
        if (!is_raw_file(entry->d_name, &rank))
            continue;
        if (read_link(raw, entry->d_name, &target))
            remove_target(&target, entry->d_name);
        if (unlinkat(dirfd(raw), entry->d_name, 0) != 0 && errno != ENOENT)
            fail_to(&failure, "remove the logs in", path.text);
    }
    closedir(raw);
    if (!failed(&failure))
        rmdir(path.text);
    return conclude(result, &failure);
}
