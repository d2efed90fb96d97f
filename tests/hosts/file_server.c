/* A preload that gives the local disk the habits of a cluster's file server.
 *
 *   SERVER_FOLDER   the folder in question
 *   SERVER_QUOTA    its most bytes, which statfs does not show
 *   SERVER_OLD      it has no fallocate, and its locks fail
 *
 * A mkdir of an existing folder is always refused, and an fstat of a log in writing is reported. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

static _Thread_local off_t used;

static int refuse(int error)
{
    errno = error;
    return -1;
}

static int is_on_server(int file, char *path)
{
    char link[64];
    const char *folder = getenv("SERVER_FOLDER");
    snprintf(link, sizeof link, "/proc/thread-self/fd/%d", file);
    ssize_t length = readlink(link, path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = '\0';
    return folder && strncmp(path, folder, strlen(folder)) == 0;
}

static int add_size(const char *path, const struct stat *status, int kind)
{
    (void)path;
    used += kind == FTW_F ? status->st_blocks * 512 : 0;
    return 0;
}

/* Whether the file cannot grow to `end`; -1 stands for `size` more than it has. */
static int exceeds_quota(int file, off_t start, off_t size)
{
    char path[PATH_MAX];
    struct stat status;
    if (!getenv("SERVER_QUOTA") || !is_on_server(file, path) || NEXT(fstat)(file, &status) != 0)
        return 0;
    off_t growth = start < 0 ? size : start + size - status.st_blocks * 512;
    used = 0;
    ftw(getenv("SERVER_FOLDER"), add_size, 8);
    return growth > 0 && used + growth > strtol(getenv("SERVER_QUOTA"), NULL, 10);
}

ssize_t write(int file, const void *data, size_t size)
{
    return exceeds_quota(file, -1, (off_t)size) ? refuse(EDQUOT) : NEXT(write)(file, data, size);
}

ssize_t pwrite(int file, const void *data, size_t size, off_t at)
{
    return exceeds_quota(file, at, (off_t)size) ? refuse(EDQUOT)
                                                : NEXT(pwrite)(file, data, size, at);
}

int fallocate(int file, int mode, off_t at, off_t size)
{
    if (getenv("SERVER_OLD"))
        return refuse(EOPNOTSUPP);
    return exceeds_quota(file, at, size) ? refuse(EDQUOT) : NEXT(fallocate)(file, mode, at, size);
}

int posix_fallocate(int file, off_t at, off_t size)
{
    return exceeds_quota(file, at, size) ? EDQUOT : NEXT(posix_fallocate)(file, at, size);
}

int fcntl(int file, int command, ...)
{
    va_list arguments;
    va_start(arguments, command);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (getenv("SERVER_OLD") && command == F_OFD_SETLK)
        return refuse(ENOSYS);
    return NEXT(fcntl)(file, command, argument);
}

int mkdir(const char *path, mode_t mode)
{
    const char *folder = getenv("SERVER_FOLDER");
    int leads_there = folder && strncmp(path, folder, strlen(path)) == 0;
    return leads_there && access(path, F_OK) == 0 ? refuse(EACCES) : NEXT(mkdir)(path, mode);
}

int fstat(int file, struct stat *status)
{
    char path[PATH_MAX];
    if (is_on_server(file, path) && strstr(path, ".log") && (fcntl(file, F_GETFL) & O_ACCMODE))
        dprintf(STDERR_FILENO, "fstat waits for the writes to %s\n", path);
    return NEXT(fstat)(file, status);
}
