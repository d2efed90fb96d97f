#include "libtrace/record/storage.h"

#include "libtrace/format/files.h"
#include "libtrace/record/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    /* Further threads open their logs for each flush, and leave the descriptors to the program. */
    OPEN_LOGS = 16,
    ROOM_STEP = 4 << 20,
    MAX_RESERVE = 256 << 20,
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

/* A store to a mapping is a SIGBUS if its server is gone, or if it is copied on write to a full
 * disk. */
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
    char target[PATH_MAX] = "";
    if (readlink(path, target, sizeof target - 1) > 0)
        unlink(target);
    unlink(path);
}

static char *file_name(const char *folder, uint32_t rank, uint32_t thread, const char *ending)
{
    char path[PATH_MAX];
    tlog_path(path, "%s/" TLOG_RAW_FOLDER "/" TLOG_LOG_STEM ".%s", folder,
              TLOG_LOG_STEM_OF(rank, thread), ending);
    return *path ? strdup(path) : NULL;
}

static void release_file(struct tlog_storage *storage)
{
    if (storage->file >= 0 && !storage->keeps_file_open) {
        close(storage->file);
        storage->file = -1;
    }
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
    struct stat status;
    if (storage->file < 0 || fstat(storage->file, &status) != 0)
        return errno;
    storage->device = status.st_dev;
    storage->inode = status.st_ino;
    storage->allocates_ahead = writes_in_place_on_disk(file_system(storage->log_path));
    /* A short log is spared the checks for room. */
    storage->checked_to = ROOM_STEP / 4;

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

static bool is_our_log(const struct tlog_storage *storage, struct stat *status)
{
    return storage->file >= 0 && fstat(storage->file, status) == 0 &&
           status->st_dev == storage->device && status->st_ino == storage->inode;
}

/* The program may have closed our descriptor, and opened a file of its own under that number. */
static int acquire_file(struct tlog_storage *storage)
{
    struct stat status;
    if (is_our_log(storage, &status))
        return status.st_nlink > 0 ? 0 : ENOENT;
    storage->file = open(storage->log_path, O_WRONLY | O_CLOEXEC);
    if (storage->file < 0)
        return errno;
    return is_our_log(storage, &status) ? 0 : ESTALE;
}

/* The last of a disk is left for the program's own output. */
static int make_room(struct tlog_storage *storage)
{
    struct statfs disk;
    if (fstatfs(storage->file, &disk) == 0 && disk.f_blocks > 0) {
        uint64_t reserve = disk.f_blocks * (uint64_t)disk.f_bsize / 20;
        uint64_t available = disk.f_bavail * (uint64_t)disk.f_bsize;
        if (available < ROOM_STEP + (reserve < MAX_RESERVE ? reserve : MAX_RESERVE))
            return ENOSPC;
    }
    if (storage->allocates_ahead &&
        fallocate(storage->file, FALLOC_FL_KEEP_SIZE, (off_t)storage->checked_to, ROOM_STEP) != 0)
        storage->allocates_ahead = false;
    storage->checked_to += ROOM_STEP;
    return 0;
}

int tlog_storage_write(struct tlog_storage *storage, const void *data, size_t size, uint64_t offset)
{
    offset += sizeof(struct tlog_log_header);
    int error = acquire_file(storage);
    if (!error && offset + size > storage->checked_to)
        error = make_room(storage);
    if (!error)
        error = tlog_write_at(storage->file, data, size, offset);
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
