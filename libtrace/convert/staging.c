#include "libtrace/convert/staging.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* In the order in which they move into place. */
static const struct {
    const char *staged;
    const char *final;
} parts[] = {
    {STAGED_LOCATIONS, ARCHIVE_NAME},
    {STAGING_FOLDER "/" ARCHIVE_NAME ".def", ARCHIVE_NAME ".def"},
    {STAGING_FOLDER "/" ANCHOR_FILE, ANCHOR_FILE},
};
enum { PARTS = sizeof parts / sizeof *parts };

static bool exists(const struct staging *staging, const char *name)
{
    struct stat status;
    return fstatat(staging->lock, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

void remove_tree(const char *path)
{
    nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void remove_part(const struct staging *staging, const char *name)
{
    struct path path;
    remove_tree(path_format(&path, "%s/%s", staging->output, name));
}

/* Files beside the staging folder are from our own interrupted move only if the anchor is still
 * staged, and they no longer are. */
static void clear(const struct staging *staging)
{
    if (exists(staging, parts[PARTS - 1].staged) && !exists(staging, ANCHOR_FILE))
        for (size_t part = 0; part + 1 < PARTS; part++)
            if (!exists(staging, parts[part].staged))
                remove_part(staging, parts[part].final);
    remove_part(staging, STAGING_FOLDER);
}

bool staging_begin(struct staging *staging, const char *output, struct failure *failure)
{
    *staging = (struct staging){output, open(output, O_RDONLY | O_DIRECTORY | O_CLOEXEC), false};
    if (staging->lock < 0) {
        make_folders(output);
        if (mkdir(output, 0777) != 0 && errno != EEXIST)
            return fail_to(failure, "create", output);
        staging->lock = open(output, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    }
    if (staging->lock < 0)
        return fail_to(failure, "open", output);
    /* Some file systems have no locks; that is no reason to lose a trace. */
    if (flock(staging->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return fail(failure, "another conversion is writing to %s", output);

    staging->ours = true;
    clear(staging);
    /* With its anchor back in the staging folder, it is cleared away like a killed conversion. */
    if (tlog_archive_is_outdated(output) && mkdirat(staging->lock, STAGING_FOLDER, 0777) == 0) {
        renameat(staging->lock, ANCHOR_FILE, staging->lock, parts[PARTS - 1].staged);
        clear(staging);
    }
    for (size_t part = PARTS; part-- > 0;)
        if (exists(staging, parts[part].final))
            return fail(failure, "%s/%s exists, and is never overwritten", output,
                        parts[part].final);
    if (mkdirat(staging->lock, STAGING_FOLDER, 0777) != 0 ||
        mkdirat(staging->lock, STAGED_LOCATIONS, 0777) != 0)
        return fail_to(failure, "write to", output);
    return true;
}

bool staging_publish(struct staging *staging, struct failure *failure)
{
    for (size_t part = 0; part < PARTS; part++) {
        if (exists(staging, parts[part].final))
            return fail(failure, "%s/%s appeared during the conversion", staging->output,
                        parts[part].final);
        if (renameat(staging->lock, parts[part].staged, staging->lock, parts[part].final) != 0)
            return fail_to(failure, "move the archive into", staging->output);
    }
    return true;
}

void staging_end(struct staging *staging)
{
    if (staging->ours)
        clear(staging);
    if (staging->lock >= 0)
        close(staging->lock);
    *staging = (struct staging){.lock = -1};
}
