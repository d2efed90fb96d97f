/* Moves, copies and removes raw logs. It never removes data that the archive lacks. */
#include "libtrace/convert/raw_logs.h"

#include "libtrace/convert/archive.h"
#include "libtrace/format/description.h"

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

static void visit_folder(const char *raw, const char *path,
                         void (*visit)(const struct raw_file *file, void *context), void *context,
                         struct failure *failure)
{
    DIR *folder = opendir(path);
    if (!folder) {
        /* The last rank to leave a subfolder removes it. */
        if (path == raw || (errno != ENOENT && errno != ENOTDIR))
            fail_to(failure, "read", path);
        return;
    }
    for (const struct dirent *entry; !failed(failure) && (entry = readdir(folder));) {
        struct raw_file file = {raw, dirfd(folder), entry->d_name, 0,
                                strstr(entry->d_name, ".rank") != NULL};
        struct path subfolder;
        if (is_raw_file(file.name, &file.rank))
            visit(&file, context);
        else if (path == raw && !file.name[strspn(file.name, "0123456789")])
            visit_folder(raw, path_format(&subfolder, "%s/%s", raw, file.name), visit, context,
                         failure);
    }
    closedir(folder);
}

void for_each_raw_file(const char *raw, void (*visit)(const struct raw_file *file, void *context),
                       void *context, struct failure *failure)
{
    visit_folder(raw, raw, visit, context, failure);
}

/* One pass over a run's raw logs. */
struct pass {
    struct tlog_convert_result *result;
    struct failure failure;
    const char *output;
};

static void visit_logs(const char *folder, void (*visit)(const struct raw_file *, void *),
                       struct pass *pass)
{
    struct path raw;
    sigset_t signals = hold_file_size_signal();
    for_each_raw_file(path_format(&raw, "%s/" TLOG_RAW_FOLDER, folder), visit, pass,
                      &pass->failure);
    release_file_size_signal(&signals);
}

static bool read_facts(const struct raw_file *file, struct tlog_rank_file *facts)
{
    struct tlog_problem problem;
    return tlog_read_rank_file(file->raw, file->rank, facts, &problem);
}

static bool has_ended(const struct raw_file *file, const struct tlog_rank_file *facts)
{
    return facts->finished || tlog_liveness_of(file->raw, facts) == TLOG_RANK_ENDED;
}

static bool read_link(int raw, const char *name, struct path *target)
{
    ssize_t size = readlinkat(raw, name, target->text, sizeof target->text - 1);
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

static bool replace_link(int raw, const char *name, int from, struct failure *failure)
{
    struct path part;
    path_format(&part, "%s.part", name);
    int to = openat(raw, part.text, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
    bool copied = to >= 0 && copy_file(from, to);
    if (!copied || renameat(raw, part.text, raw, name) != 0) {
        copied = fail_to(failure, "collect", name);
        unlinkat(raw, part.text, 0);
    }
    if (to >= 0)
        close(to);
    return copied;
}

static bool collect(int raw, const char *name, const struct path *target, struct failure *failure)
{
    struct stat status;
    int from = openat(raw, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool moved = from >= 0 && fstat(from, &status) == 0 && S_ISREG(status.st_mode) &&
                 replace_link(raw, name, from, failure);
    if (from >= 0)
        close(from);
    if (moved)
        remove_target(target, name);
    return moved;
}

/* Marks the rank as ended, for readers on other hosts, which cannot check its process. */
static void note_end(const struct raw_file *file, const struct tlog_rank_file *facts,
                     struct failure *failure)
{
    const uint32_t yes = 1;
    if (facts->version < 2 || facts->finished || facts->is_known_ended)
        return;
    int descriptor = openat(file->folder, file->name, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor < 0 || pwrite(descriptor, &yes, sizeof yes,
                                 offsetof(struct tlog_rank_file, is_known_ended)) != sizeof yes)
        fail_to(failure, "write", file->name);
    if (descriptor >= 0)
        close(descriptor);
}

static void collect_if_ended(const struct raw_file *file, void *context)
{
    struct pass *pass = context;
    struct path target;
    struct tlog_rank_file facts;
    bool is_link = read_link(file->folder, file->name, &target);
    if (!is_link && !file->is_rank_file)
        return;
    bool known = read_facts(file, &facts);
    bool ended = known && has_ended(file, &facts);
    if (!is_link) {
        if (ended && tlog_ran_on_this_host(&facts))
            note_end(file, &facts, &pass->failure);
    } else if (ended && collect(file->folder, file->name, &target, &pass->failure)) {
        pass->result->events++;
    } else {
        pass->result->complete = false;
        snprintf(pass->result->message, sizeof pass->result->message,
                 "%s/%s is still a link to %.150s on %s", TLOG_RAW_FOLDER, file->name, target.text,
                 known ? facts.host : "some host");
    }
}

bool tlog_collect_raw_logs(const char *folder, struct tlog_convert_result *result)
{
    *result = (struct tlog_convert_result){.complete = true};
    struct pass pass = {.result = result};
    visit_logs(folder, collect_if_ended, &pass);
    return conclude(result, &pass.failure);
}

/* A flush during the copy overwrites records that the copied header covers, so then it starts
 * again. */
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
        if (tlog_ring_is_unmoved(&before, &after) && before.flushed <= before.position &&
            before.position - before.flushed <= before.capacity)
            return true;
    }
    errno = EBUSY;
    return false;
}

static int create_copy(const char *output, const char *name, struct path *path)
{
    struct path raw;
    path_format(&raw, "%s/" TLOG_RAW_FOLDER, output);
    tlog_make_rank_folder(raw.text, (uint32_t)strtoul(name, NULL, 10));
    tlog_raw_path(path->text, raw.text, name);
    return open(path->text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

/* A file that is absent is left for the reader to explain. */
static void copy_if_present(int raw, const char *name, const char *output,
                            bool (*copy)(int from, int to), struct failure *failure)
{
    struct path path;
    int from = openat(raw, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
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

/* The ring is copied first, so that all that it counts as flushed is in the copy of the log. */
static void copy_log(int raw, uint32_t rank, uint32_t number, const char *output,
                     struct failure *failure)
{
    struct path name;
    path_format(&name, TLOG_LOG_STEM ".ring", TLOG_LOG_STEM_OF(rank, number));
    copy_if_present(raw, name.text, output, copy_ring, failure);
    path_format(&name, TLOG_LOG_STEM ".log", TLOG_LOG_STEM_OF(rank, number));
    copy_if_present(raw, name.text, output, copy_file, failure);
}

static void copy_if_of_this_host(const struct raw_file *file, void *context)
{
    struct pass *pass = context;
    struct failure *failure = &pass->failure;
    struct tlog_rank_file facts;
    if (!file->is_rank_file || !read_facts(file, &facts) || !tlog_ran_on_this_host(&facts))
        return;
    facts.is_known_ended = has_ended(file, &facts);
    if (!facts.is_known_ended)
        facts.pid = 0;
    struct path path;
    int to = create_copy(pass->output, file->name, &path);
    struct tlog_description *description =
        to < 0 ? NULL : tlog_read_description(file->raw, file->rank);
    if (to < 0 || !write_all(to, &facts, sizeof facts) ||
        (description && !write_all(to, description, tlog_description_size(description))))
        fail_to(failure, "write", path.text);
    free(description);
    if (to >= 0)
        close(to);
    for (uint32_t thread = 0; thread < facts.threads && !failed(failure); thread++) {
        copy_log(file->folder, facts.rank, thread, pass->output, failure);
        copy_log(file->folder, facts.rank, TLOG_SAMPLE_LOG | thread, pass->output, failure);
    }
    for (uint32_t other = TLOG_SAMPLE_LOG | TLOG_OTHER_THREAD;
         !failed(failure) && tlog_log_exists(file->raw, facts.rank, other); other++)
        copy_log(file->folder, facts.rank, other, pass->output, failure);
    pass->result->events++;
}

bool tlog_copy_raw_logs(const char *folder, const char *output, struct tlog_convert_result *result)
{
    *result = (struct tlog_convert_result){0};
    struct pass pass = {.result = result, .output = output};
    struct path path;
    if (access(path_format(&path, "%s/" TLOG_RAW_FOLDER, folder), F_OK) == 0)
        make_folders(path_format(&path, "%s/" TLOG_RAW_FOLDER, output));
    visit_logs(folder, copy_if_of_this_host, &pass);
    return conclude(result, &pass.failure);
}

static void check_ended(const struct raw_file *file, void *context)
{
    struct pass *pass = context;
    struct tlog_rank_file facts;
    if (file->is_rank_file && read_facts(file, &facts) && !has_ended(file, &facts))
        fail(&pass->failure,
             "rank %u may still be running on %s; once it has ended, run tlog recover --collect "
             "there",
             file->rank, facts.host);
}

static void remove_file(const struct raw_file *file, void *context)
{
    struct pass *pass = context;
    struct path target;
    if (read_link(file->folder, file->name, &target))
        remove_target(&target, file->name);
    if (unlinkat(file->folder, file->name, 0) != 0 && errno != ENOENT)
        fail_to(&pass->failure, "remove the logs in", file->raw);
    tlog_remove_rank_folder(file->raw, file->rank);
}

bool tlog_remove_raw_logs(const char *folder, struct tlog_convert_result *result)
{
    *result = (struct tlog_convert_result){.complete = true};
    struct pass pass = {.result = result};
    struct path path;
    if (access(path_format(&path, "%s/" TLOG_RAW_FOLDER, folder), F_OK) != 0 && errno == ENOENT)
        return true;
    visit_logs(folder, check_ended, &pass);
    if (archive_coverage(folder) != HOLDS_ALL)
        fail(&pass.failure, "%s/%s does not hold all of them", folder, ANCHOR_FILE);
    if (!failed(&pass.failure))
        visit_logs(folder, remove_file, &pass);
    if (!failed(&pass.failure) && rmdir(path.text) == 0)
        unlink(path_format(&path, "%s/" TLOG_JOB_LINK, folder));
    return conclude(result, &pass.failure);
}

struct changes {
    struct timespec archived;
    bool has_grown;
    uint32_t finished;
    uint32_t ranks;
};

static void check_for_changes(const struct raw_file *file, void *context)
{
    struct changes *changes = context;
    struct stat status;
    struct tlog_rank_file facts;
    if (changes->has_grown)
        return;
    changes->has_grown = fstatat(file->folder, file->name, &status, 0) == 0 &&
                         (status.st_mtim.tv_sec != changes->archived.tv_sec
                              ? status.st_mtim.tv_sec > changes->archived.tv_sec
                              : status.st_mtim.tv_nsec > changes->archived.tv_nsec);
    if (!file->is_rank_file || !read_facts(file, &facts))
        return;
    changes->ranks++;
    if (facts.finished)
        changes->finished++;
    else
        changes->has_grown |= tlog_liveness_of(file->raw, &facts) == TLOG_RANK_ALIVE;
}

bool tlog_archive_is_outdated(const char *folder)
{
    struct path path;
    struct stat anchor;
    if (access(path_format(&path, "%s/" TLOG_RAW_FOLDER, folder), F_OK) != 0 ||
        stat(path_format(&path, "%s/" ANCHOR_FILE, folder), &anchor) != 0 ||
        archive_coverage(folder) != LACKS_SOME)
        return false;
    struct changes changes = {.archived = anchor.st_mtim};
    struct failure failure = {""};
    for_each_raw_file(path_format(&path, "%s/" TLOG_RAW_FOLDER, folder), check_for_changes,
                      &changes, &failure);
    /* The job may have finished while the archive was being written. */
    return changes.has_grown || (changes.ranks > 0 && changes.finished == changes.ranks);
}
