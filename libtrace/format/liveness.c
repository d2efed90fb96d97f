#include "libtrace/format/liveness.h"

#include "libtrace/format/raw_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { LUSTRE = 0x0bd00bd0, GPFS = 0x47504653, CEPH = 0x00c36400, ZFS = 0x2fc12fc1 };

static void *lock_holder;
static int lock_descriptor = -1; /* where no mapping holds the lock */
static struct stat lock_status;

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

/* The bracket that ends field 2, the program's name, which may hold spaces and brackets. */
static const char *read_stat(pid_t pid, char *text, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/stat", (int)pid);
    tlog_read_text(path, text, size);
    return strrchr(text, ')');
}

static uint64_t stat_field(const char *at, int field)
{
    for (int passed = 2; at && passed < field; passed++)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
}

uint64_t tlog_process_stat(pid_t pid, enum tlog_stat_field field)
{
    char text[1024];
    return stat_field(read_stat(pid, text, sizeof text), field);
}

/* Unknown if no such process can be seen. */
static enum tlog_liveness liveness_by_pid(const struct tlog_rank_file *file)
{
    enum { FLAGS = 9, PENDING_SIGNALS = 31, EXITING = 4 };
    char text[1024];
    const char *at = read_stat((pid_t)file->pid, text, sizeof text);
    if (!at || !at[1] || stat_field(at, TLOG_STAT_START_TIME) != file->process_start)
        return TLOG_RANK_UNKNOWN;
    /* mpiexec may return before the ranks that it has killed are gone. */
    bool is_dying = at[2] == 'Z' || at[2] == 'X' || (stat_field(at, FLAGS) & EXITING) ||
                    (stat_field(at, PENDING_SIGNALS) >> (SIGKILL - 1) & 1);
    return is_dying ? TLOG_RANK_ENDED : TLOG_RANK_ALIVE;
}

static uint64_t boot_id(void)
{
    char text[64];
    uint64_t id = 0;
    tlog_read_text("/proc/sys/kernel/random/boot_id", text, sizeof text);
    for (const char *letter = text; *letter; letter++)
        id = id * 31 + (unsigned char)*letter;
    return id;
}

/* A time namespace shifts the start times that /proc shows. */
static uint64_t namespaces(void)
{
    struct stat pids = {0}, times = {0};
    stat("/proc/self/ns/pid", &pids);
    stat("/proc/self/ns/time", &times);
    return (uint64_t)times.st_ino << 32 | (uint32_t)pids.st_ino;
}

static bool is_mounted_with(dev_t device, const char *option)
{
    FILE *mounts = fopen("/proc/self/mountinfo", "re");
    char wanted[32];
    snprintf(wanted, sizeof wanted, " %u:%u ", major(device), minor(device));
    char *line = NULL;
    size_t size = 0;
    bool found = false;
    while (mounts && !found && getline(&line, &size, mounts) > 0)
        found = strstr(line, wanted) && strstr(line, option);
    free(line);
    if (mounts)
        fclose(mounts);
    return found;
}

/* Some mounts grant every lock locally, so other hosts do not see it. */
static bool shares_locks(int descriptor, dev_t device)
{
    struct statfs system;
    switch (fstatfs(descriptor, &system) == 0 ? (uint32_t)system.f_type : 0) {
    case NFS_SUPER_MAGIC:
        return is_mounted_with(device, ",local_lock=none");
    case LUSTRE:
        return is_mounted_with(device, ",flock");
    case GPFS:
    case CEPH:
    /* Another host can reach these only through a server that keeps their locks. */
    case EXT4_SUPER_MAGIC:
    case XFS_SUPER_MAGIC:
    case BTRFS_SUPER_MAGIC:
    case ZFS:
    case TMPFS_MAGIC:
    case OVERLAYFS_SUPER_MAGIC:
        return true;
    default:
        return false;
    }
}

/* Returns a descriptor that holds the lock, or -1. */
static int take_lock(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0 || fcntl(descriptor, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK}) == 0)
        return descriptor;
    close(descriptor);
    return -1;
}

static enum tlog_liveness liveness_by_lock(int descriptor)
{
    struct flock lock = {.l_type = F_WRLCK};
    if (fcntl(descriptor, F_OFD_GETLK, &lock) != 0)
        return TLOG_RANK_UNKNOWN;
    return lock.l_type == F_UNLCK ? TLOG_RANK_ENDED : TLOG_RANK_ALIVE;
}

void tlog_lock_rank_file(const char *path, struct tlog_rank_file *file)
{
    file->boot_id = boot_id();
    file->namespaces = namespaces();
    int descriptor = take_lock(path);
    struct stat status;
    struct statfs system;
    if (descriptor < 0 || fstat(descriptor, &status) != 0 || fstatfs(descriptor, &system) != 0)
        return;
    file->inode = status.st_ino;
    file->lock = shares_locks(descriptor, status.st_dev) ? TLOG_LOCK_SHARED : TLOG_LOCK_ON_HOST;
    /* A mapping holds the lock even if the program closes all descriptors. It is never touched. On
     * an overlay it would hold the file underneath, so there the descriptor stays. */
    void *mapping = system.f_type == OVERLAYFS_SUPER_MAGIC
                        ? MAP_FAILED
                        : mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, descriptor, 0);
    if (mapping == MAP_FAILED) {
        lock_descriptor = descriptor;
        lock_status = status;
        return;
    }
    madvise(mapping, 1, MADV_DONTFORK);
    lock_holder = mapping;
    close(descriptor);
}

void tlog_leave_rank_file_to_parent(void)
{
    /* The program may have closed it, and opened a file of its own under that number. */
    struct stat status;
    if (lock_descriptor >= 0 && fstat(lock_descriptor, &status) == 0 &&
        status.st_dev == lock_status.st_dev && status.st_ino == lock_status.st_ino)
        close(lock_descriptor);
    lock_descriptor = -1;
}

void tlog_release_rank_file(void)
{
    if (lock_holder)
        munmap(lock_holder, 1);
    lock_holder = NULL;
}

static enum tlog_liveness ask_lock(const char *raw, const struct tlog_rank_file *file,
                                   bool same_kernel)
{
    char name[32];
    uint64_t size;
    struct tlog_problem problem = {""};
    struct stat status;
    snprintf(name, sizeof name, "%u.rank", file->rank);
    int descriptor = tlog_open_raw_file(raw, name, true, &size, &problem);
    if (descriptor < 0)
        return TLOG_RANK_UNKNOWN;
    enum tlog_liveness liveness = liveness_by_lock(descriptor);
    /* In a copy of the folder, the file is unlocked even if the rank still runs. */
    bool would_see_it = fstat(descriptor, &status) == 0 && status.st_ino == file->inode &&
                        (same_kernel || (file->lock == TLOG_LOCK_SHARED &&
                                         shares_locks(descriptor, status.st_dev)));
    close(descriptor);
    return liveness == TLOG_RANK_ALIVE || would_see_it ? liveness : TLOG_RANK_UNKNOWN;
}

bool tlog_ran_on_this_host(const struct tlog_rank_file *file)
{
    char host[sizeof file->host] = "";
    gethostname(host, sizeof host - 1);
    return strcmp(host, file->host) == 0;
}

enum tlog_liveness tlog_liveness_of(const char *raw, const struct tlog_rank_file *file)
{
    if (file->is_known_ended)
        return TLOG_RANK_ENDED;
    /* A copy made while the rank ran has no pid, since its logs no longer grow. */
    if (file->pid == 0 && file->process_start != 0)
        return TLOG_RANK_UNKNOWN;
    /* Older files name neither their kernel nor their namespaces. */
    bool is_here = tlog_ran_on_this_host(file);
    bool same_kernel = file->boot_id ? file->boot_id == boot_id() : is_here;
    bool same_pids = same_kernel && (!file->namespaces || file->namespaces == namespaces());
    enum tlog_liveness liveness = same_pids ? liveness_by_pid(file) : TLOG_RANK_UNKNOWN;
    if (liveness == TLOG_RANK_UNKNOWN && file->lock != TLOG_LOCK_NONE)
        liveness = ask_lock(raw, file, same_kernel);
    bool has_rebooted = is_here && !same_kernel;
    return liveness == TLOG_RANK_UNKNOWN && (same_pids || has_rebooted) ? TLOG_RANK_ENDED
                                                                        : liveness;
}
