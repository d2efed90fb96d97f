#include "libtrace/record/storage.h"

#include "libtrace/format/disk_room.h"
#include "libtrace/format/files.h"
#include "libtrace/record/folder.h"
#include "libtrace/record/run.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    /* Further threads open their logs for each flush, and leave the descriptors to the program. */
    OPEN_LOGS = 16,
    /* A short log is spared the checks for room. */
    FIRST_CHECK = 512 << 10,
};

int tlog_write_at(int file, const void *data, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t written =
            pwrite(file, (const char *)data + done, size - done, (off_t)(offset + done));
        if (written > 0)
            done += (size_t)written;
        else if (written == 0 || errno != EINTR)
            return written == 0 ? ENOSPC : errno;
    }
    return 0;
}

static long file_system(const char *path)
{
    struct statfs status;
    return statfs(path, &status) == 0 ? (long)status.f_type : 0;
}

static bool writes_in_place_on_disk(long type)
{
    return type == EXT4_SUPER_MAGIC || type == XFS_SUPER_MAGIC || type == OVERLAYFS_SUPER_MAGIC;
}

/* A store to a mapping raises SIGBUS if the file server is gone, or if a copy-on-write file system
 * is full. */
static bool is_safe_to_map(const char *path)
{
    long type = file_system(path);
    return writes_in_place_on_disk(type) || type == TMPFS_MAGIC;
}

/* Creates `path`, or with `elsewhere` a file there that `path` links to. */
static int create_file(const char *path, const char *elsewhere)
{
    if (!*elsewhere)
        return open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    char target[PATH_MAX];
    tlog_path(target, "%s/tlog-%s-XXXXXX", elsewhere, strrchr(path, '/') + 1);
    int file = mkostemp(target, O_CLOEXEC);
    if (file >= 0 && symlink(target, path) != 0) {
        int error = errno;
        unlink(target);
        close(file);
        errno = error;
        return -1;
    }
    return file;
}

static void remove_file(const char *path)
{
    /* Not on the stack, as a flush may run on a small one. */
    char *target = calloc(1, PATH_MAX);
    if (target && readlink(path, target, PATH_MAX - 1) > 0)
        unlink(target);
    free(target);
    unlink(path);
}

static char *file_name(const char *folder, uint32_t rank, uint32_t thread, const char *ending)
{
    char path[PATH_MAX];
    char name[64];
    snprintf(name, sizeof name, TLOG_LOG_STEM ".%s", TLOG_LOG_STEM_OF(rank, thread), ending);
    tlog_rank_path(path, folder, rank, name);
    return *path ? strdup(path) : NULL;
}

static void release_file(struct tlog_storage *storage)
{
    if (storage->file >= 0 && !storage->keeps_file_open) {
        close(storage->file);
        storage->file = -1;
    }
}

/* Asks for no time and no size, for which NFS would first wait for all earlier writes. */
static bool identify(int file, struct tlog_file_identity *identity)
{
    struct statx status;
    if (file < 0 || statx(file, "", AT_EMPTY_PATH, STATX_INO | STATX_NLINK, &status) != 0)
        return false;
    *identity = (struct tlog_file_identity){status.stx_ino, status.stx_dev_major,
                                            status.stx_dev_minor, status.stx_nlink > 0};
    return true;
}

int tlog_storage_create(struct tlog_storage *storage, const char *folder, const char *local_folder,
                        uint32_t rank, uint32_t thread)
{
    *storage = (struct tlog_storage){.log_path = file_name(folder, rank, thread, "log"),
                                     .ring_path = file_name(folder, rank, thread, "ring"),
                                     .file = -1,
                                     .keeps_file_open = thread < OPEN_LOGS};
    if (!storage->log_path || !storage->ring_path)
        return ENOMEM;
    storage->file = create_file(storage->log_path, local_folder);
    if (storage->file < 0 || !identify(storage->file, &storage->identity))
        return errno;
    storage->allocates_ahead = writes_in_place_on_disk(file_system(storage->log_path));
    storage->checked_to = FIRST_CHECK;

    struct tlog_log_header header = {
        .version = TLOG_FORMAT_VERSION, .rank = rank, .thread = thread};
    memcpy(header.magic, TLOG_LOG_MAGIC, sizeof header.magic);
    int error = tlog_write_at(storage->file, &header, sizeof header, 0);
    release_file(storage);
    return error;
}

static void *map_new_file(const char *path, const char *elsewhere, size_t size)
{
    int file = create_file(path, elsewhere);
    if (file < 0)
        return NULL;
    void *memory = MAP_FAILED;
    if (posix_fallocate(file, 0, (off_t)size) == 0)
        memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (memory != MAP_FAILED)
        return memory;
    remove_file(path);
    return NULL;
}

void *tlog_storage_map_ring(struct tlog_storage *storage, const char *local_folder, size_t size)
{
    void *memory = NULL;
    if (is_safe_to_map(storage->log_path))
        memory = map_new_file(storage->ring_path, local_folder, size);
    static const char *const fallbacks[] = {"/dev/shm", "/tmp"};
    for (size_t index = 0; !memory && index < sizeof fallbacks / sizeof *fallbacks; index++)
        if (is_safe_to_map(fallbacks[index]))
            memory = map_new_file(storage->ring_path, fallbacks[index], size);
    return memory;
}

static bool is_our_log(const struct tlog_storage *storage, struct tlog_file_identity *found)
{
    const struct tlog_file_identity *ours = &storage->identity;
    return identify(storage->file, found) && found->inode == ours->inode &&
           found->major == ours->major && found->minor == ours->minor;
}

/* The program may have closed our descriptor, and opened a file of its own under that number. */
static int acquire_file(struct tlog_storage *storage)
{
    struct tlog_file_identity found;
    if (is_our_log(storage, &found))
        return found.has_name ? 0 : ENOENT;
    storage->file = open(storage->log_path, O_WRONLY | O_CLOEXEC);
    if (storage->file < 0)
        return errno;
    return is_our_log(storage, &found) ? 0 : ESTALE;
}

static uint64_t least(uint64_t one, uint64_t other)
{
    return one < other ? one : other;
}

/* No system call gives the remaining quota on every file system, so a temporary file beside the log
 * tries to allocate that much. Without fallocate this would cost too much, and we wait for a write
 * to fail. */
static int try_quota(const struct tlog_storage *storage, uint64_t size)
{
    const char *local_folder = tlog_run.settings.local_folder;
    char *path = NULL;
    if (asprintf(&path, "%s%s.room-XXXXXX", *local_folder ? local_folder : storage->log_path,
                 *local_folder ? "/tlog" : "") < 0)
        return 0;
    int file = mkostemp(path, O_CLOEXEC);
    int error =
        file < 0 || unlink(path) != 0 || fallocate(file, 0, 0, (off_t)size) != 0 ? errno : 0;
    if (file >= 0)
        close(file);
    free(path);
    return error == EDQUOT ? error : 0;
}

/* The last of a disk or a quota is left for the program's own output. */
static int make_room(struct tlog_storage *storage)
{
    uint64_t step = least(storage->checked_to, TLOG_ROOM_STEP);
    struct statfs disk = {0};
    if (fstatfs(storage->file, &disk) == 0 && !tlog_disk_has_room(&disk))
        return ENOSPC;
    /* All ranks may try at once, so each tries its share. On tmpfs, that would take memory. */
    uint32_t ranks = tlog_run.facts.world_size;
    uint64_t share = least(storage->checked_to, TLOG_MAX_RESERVE / (ranks ? ranks : 1));
    if (disk.f_type != TMPFS_MAGIC && try_quota(storage, 2 * step + share) != 0)
        return EDQUOT;
    if (storage->allocates_ahead &&
        fallocate(storage->file, FALLOC_FL_KEEP_SIZE, (off_t)storage->checked_to, (off_t)step) != 0)
        storage->allocates_ahead = false;
    storage->checked_to += step;
    return 0;
}

/* Keeps the start of a block about half-way, or at most TLOG_MAX_RESERVE before the end. */
static void note_block(struct tlog_storage *storage, uint64_t offset)
{
    storage->is_rewritten |= offset < storage->last_block;
    storage->last_block = offset;
    if (offset > storage->next_cut + least(storage->next_cut, TLOG_MAX_RESERVE) / 2) {
        storage->cut = storage->next_cut;
        storage->next_cut = offset;
    }
}

/* Out of quota: truncates the log, so that the program can still write its own output. */
static void give_back_room(struct tlog_storage *storage)
{
    if (storage->is_rewritten || storage->cut <= sizeof(struct tlog_log_header))
        return;
    remove_file(storage->ring_path);
    if (ftruncate(storage->file, (off_t)storage->cut) == 0)
        storage->keeps_file_open = false;
}

int tlog_storage_write(struct tlog_storage *storage, const void *data, size_t size, uint64_t offset,
                       uint64_t block)
{
    offset += sizeof(struct tlog_log_header);
    int error = acquire_file(storage);
    if (!error && offset + size > storage->checked_to)
        error = make_room(storage);
    if (!error)
        error = tlog_write_at(storage->file, data, size, offset);
    if (!error)
        note_block(storage, sizeof(struct tlog_log_header) + block);
    else if (error == EDQUOT)
        give_back_room(storage);
    release_file(storage);
    return error;
}

void tlog_storage_close(struct tlog_storage *storage, uint64_t size)
{
    /* Truncating gives back what was allocated ahead. */
    if (acquire_file(storage) == 0 &&
        ftruncate(storage->file, (off_t)(sizeof(struct tlog_log_header) + size)) == 0)
        remove_file(storage->ring_path);
    storage->keeps_file_open = false;
    release_file(storage);
}

void tlog_storage_remove(struct tlog_storage *storage)
{
    if (storage->ring_path)
        remove_file(storage->ring_path);
    if (storage->log_path)
        remove_file(storage->log_path);
}
