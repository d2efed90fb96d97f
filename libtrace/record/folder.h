/* Finds a folder for the run, never one that holds another run. Each function takes the wanted
 * name and returns 0 with the absolute path in `folder` (PATH_MAX bytes), or an errno. */
#ifndef TLOG_RECORD_FOLDER_H
#define TLOG_RECORD_FOLDER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Lets the other ranks check that the folder they see is the one that rank 0 claimed, and not one
 * with the same path on their own host. */
struct tlog_folder_mark {
    uint64_t key;
    bool is_written; /* the file system has symbolic links */
};

/* For the one rank that chooses for all. */
int tlog_folder_claim(const char *wanted, struct tlog_folder_mark *mark, char *folder);
/* For the others, with the claimed path in `folder`. If this host cannot see that, they get a
 * fallback folder: at the same path if possible, and else in `local_folder` or /tmp. */
int tlog_folder_follow(struct tlog_folder_mark mark, uint32_t rank, const char *local_folder,
                       char *folder, bool *is_fallback);
/* Once all have followed. */
void tlog_folder_unmark(const char *folder);

/* For ranks that do not communicate, as with TLOG_SYNC=off: those with one job key end up in one
 * folder. */
struct tlog_folder_joiner {
    uint64_t key;
    uint32_t rank;
    bool ends_with_others; /* so a folder whose first rank has ended is an earlier job's */
    bool is_first;         /* set on return */
};
int tlog_folder_join(const char *wanted, struct tlog_folder_joiner *joiner, char *folder);

/* Removes what is left of the recording, once all ranks have removed their files. */
void tlog_folder_tidy(const char *folder, bool is_fallback);

void tlog_folder_default_name(char *name, size_t size);
int tlog_make_folders(const char *path);
/* The path of one of a rank's files in the run's `folder`; empty if it is too long. */
void tlog_rank_path(char *path, const char *folder, uint32_t rank, const char *name);
/* Formats a path of at most PATH_MAX bytes; one that is too long becomes empty, so it fails. */
void tlog_path(char *path, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
