#include "libtrace/convert/system.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

bool fail(struct failure *failure, const char *format, ...)
{
    if (failed(failure))
        return false;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure->text, sizeof failure->text, format, arguments);
    va_end(arguments);
    return false;
}

bool fail_for_memory(struct failure *failure)
{
    return fail(failure, "out of memory");
}

bool fail_to(struct failure *failure, const char *verb, const char *path)
{
    return fail(failure, "cannot %s %.400s: %s", verb, path, strerror(errno));
}

bool conclude(struct tlog_convert_result *result, const struct failure *failure)
{
    if (failed(failure)) {
        *result = (struct tlog_convert_result){0};
        snprintf(result->message, sizeof result->message, "%s", failure->text);
    }
    return !failed(failure);
}

const char *path_format(struct path *path, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path->text, sizeof path->text, format, arguments);
    va_end(arguments);
    if (length < 0 || (size_t)length >= sizeof path->text)
        path->text[0] = '\0';
    return path->text;
}

void make_folders(const char *folder)
{
    struct path path;
    path_format(&path, "%s/", folder);
    for (char *slash = path.text; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path.text, 0777);
        *slash = '/';
    }
}

bool write_all(int descriptor, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = write(descriptor, (const char *)data + done, size - done);
        if (count > 0) {
            done += (size_t)count;
        } else if (count == 0) {
            errno = ENOSPC;
            return false;
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

static sigset_t file_size_signal(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGXFSZ);
    return set;
}

sigset_t hold_file_size_signal(void)
{
    sigset_t set = file_size_signal();
    sigset_t before;
    pthread_sigmask(SIG_BLOCK, &set, &before);
    return before;
}

void release_file_size_signal(const sigset_t *before)
{
    if (sigismember(before, SIGXFSZ))
        return;
    sigset_t set = file_size_signal();
    sigtimedwait(&set, NULL, &(struct timespec){0, 0});
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}
