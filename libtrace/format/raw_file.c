#include "libtrace/format/raw_file.h"

#include "libtrace/format/description.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAGIC_SIZE = 8 };

void tlog_note_problem(struct tlog_problem *problem, const char *name, const char *format, ...)
{
    if (problem->text[0])
        return;
    size_t used =
        (size_t)snprintf(problem->text, sizeof problem->text, TLOG_RAW_FOLDER "/%s ", name);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem->text + used, sizeof problem->text - used, format, arguments);
    va_end(arguments);
}

static bool name_subfolder(char *path, const char *raw, uint32_t rank)
{
    return rank >= TLOG_RANKS_A_FOLDER &&
           snprintf(path, PATH_MAX, "%s/%u", raw, rank / TLOG_RANKS_A_FOLDER) < PATH_MAX;
}

void tlog_raw_path(char *path, const char *raw, const char *name)
{
    uint32_t rank = (uint32_t)strtoul(name, NULL, 10);
    int length = name_subfolder(path, raw, rank) && access(path, F_OK) == 0
                     ? snprintf(path, PATH_MAX, "%s/%u/%s", raw, rank / TLOG_RANKS_A_FOLDER, name)
                     : snprintf(path, PATH_MAX, "%s/%s", raw, name);
    if (length >= PATH_MAX)
        *path = '\0';
}

int tlog_make_rank_folder(const char *raw, uint32_t rank)
{
    char path[PATH_MAX];
    if (!name_subfolder(path, raw, rank) || mkdir(path, 0777) == 0)
        return 0;
    /* For a folder that exists, Lustre and NFS may give another error than EEXIST. */
    int error = errno;
    return access(path, F_OK) == 0 ? 0 : error;
}

void tlog_remove_rank_folder(const char *raw, uint32_t rank)
{
    char path[PATH_MAX];
    if (name_subfolder(path, raw, rank))
        rmdir(path);
}

int tlog_open_raw_file(const char *raw, const char *name, bool required, uint64_t *size,
                       struct tlog_problem *problem)
{
    char path[PATH_MAX];
    tlog_raw_path(path, raw, name);
    /* Without O_NONBLOCK, a pipe in the file's place would wait for a writer. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        int error = errno;
        char target[PATH_MAX] = "";
        if (error != ENOENT)
            tlog_note_problem(problem, name, "cannot be read: %s", strerror(error));
        else if (readlink(path, target, sizeof target - 1) > 0)
            tlog_note_problem(
                problem, name,
                "links to a file that this host lacks: %s; run tlog recover --collect on its host",
                target);
        else if (required)
            tlog_note_problem(problem, name, "is missing");
        return -1;
    }
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
        tlog_note_problem(problem, name, "is not a file");
        close(descriptor);
        return -1;
    }
    *size = (uint64_t)status.st_size;
    return descriptor;
}

size_t tlog_read_at(int descriptor, void *data, size_t size, uint64_t offset)
{
    size_t done = 0;
    while (done < size) {
        ssize_t count = pread(descriptor, (char *)data + done, size - done, (off_t)(offset + done));
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            break;
    }
    return done;
}

bool tlog_read_header(int descriptor, const char *name, const char *magic, void *header,
                      size_t size, struct tlog_problem *problem)
{
    if (tlog_read_at(descriptor, header, size, 0) != size) {
        tlog_note_problem(problem, name, "is truncated in its header");
        return false;
    }
    if (memcmp(header, magic, MAGIC_SIZE) != 0) {
        tlog_note_problem(problem, name, "is damaged: it does not start with %s", magic);
        return false;
    }
    uint32_t version;
    memcpy(&version, (char *)header + MAGIC_SIZE, sizeof version);
    if (version < 1 || version > TLOG_FORMAT_VERSION) {
        tlog_note_problem(problem, name, "has format version %u, but this tlog reads 1 to %d",
                          version, TLOG_FORMAT_VERSION);
        return false;
    }
    return true;
}

bool tlog_read_rank_file(const char *raw, uint32_t rank, struct tlog_rank_file *file,
                         struct tlog_problem *problem)
{
    char name[NAME_MAX];
    snprintf(name, sizeof name, "%u.rank", rank);
    problem->text[0] = '\0';
    uint64_t size;
    int descriptor = tlog_open_raw_file(raw, name, true, &size, problem);
    if (descriptor < 0)
        return false;
    memset(file, 0, sizeof *file);
    bool read = tlog_read_header(descriptor, name, TLOG_RANK_MAGIC, file, TLOG_RANK_FILE_V1_SIZE,
                                 problem) &&
                (file->version == 1 ||
                 tlog_read_header(descriptor, name, TLOG_RANK_MAGIC, file, sizeof *file, problem));
    close(descriptor);
    if (!read)
        return false;
    if (file->rank != rank || rank >= file->world_size || file->world_size > TLOG_MAX_RANKS ||
        file->threads > TLOG_MAX_THREADS) {
        tlog_note_problem(problem, name, "is damaged: it speaks of rank %u of %u, with %u threads",
                          file->rank, file->world_size, file->threads);
        return false;
    }
    file->host[sizeof file->host - 1] = '\0';
    file->program[sizeof file->program - 1] = '\0';
    file->unknown_python[sizeof file->unknown_python - 1] = '\0';
    file->mpi_library[sizeof file->mpi_library - 1] = '\0';
    return true;
}

static bool has_whole_pairs(const struct tlog_description *description)
{
    size_t size = description->header.size, texts = 0;
    for (size_t index = 0; index < size; index++)
        texts += description->pairs[index] == '\0';
    return size > 0 && description->pairs[size - 1] == '\0' && texts % 2 == 0;
}

struct tlog_description *tlog_read_description(const char *raw, uint32_t rank)
{
    char name[NAME_MAX];
    snprintf(name, sizeof name, "%u.rank", rank);
    uint64_t file_size;
    int descriptor = tlog_open_raw_file(raw, name, false, &file_size, &(struct tlog_problem){""});
    if (descriptor < 0)
        return NULL;
    struct tlog_description *found = calloc(1, sizeof *found);
    size_t size =
        found ? tlog_read_at(descriptor, found, sizeof *found, sizeof(struct tlog_rank_file)) : 0;
    close(descriptor);
    if (found && memcmp(found->header.magic, TLOG_DESCRIPTION_MAGIC, MAGIC_SIZE) == 0 &&
        found->header.version == TLOG_DESCRIPTION_VERSION && tlog_description_size(found) <= size &&
        has_whole_pairs(found))
        return found;
    free(found);
    return NULL;
}

static bool has_file(const char *raw, uint32_t rank, uint32_t thread, const char *ending)
{
    char name[NAME_MAX], path[PATH_MAX];
    struct stat status;
    snprintf(name, sizeof name, TLOG_LOG_STEM ".%s", TLOG_LOG_STEM_OF(rank, thread), ending);
    tlog_raw_path(path, raw, name);
    return lstat(path, &status) == 0;
}

bool tlog_log_exists(const char *raw, uint32_t rank, uint32_t thread)
{
    return has_file(raw, rank, thread, "log") || has_file(raw, rank, thread, "ring");
}
