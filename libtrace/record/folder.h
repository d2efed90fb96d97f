/* Finds a folder for the run, never one that holds another run. Each function takes the wanted
 * name and returns 0 with the absolute path in `folder` (PATH_MAX bytes), or an errno. */
#ifndef TLOG_RECORD_FOLDER_H
#define TLOG_RECORD_FOLDER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* For the one rank that chooses for all. */
int tlog_folder_claim(const char *wanted, char *folder);
/* For ranks that do not talk: those with one job key end up in one folder. */
int tlog_folder_join(const char *wanted, uint64_t job_key, uint32_t rank, char *folder,
                     bool *first);

void tlog_folder_default_name(char *name, size_t size);
int tlog_make_folders(const char *path);
/* Formats a path of at most PATH_MAX bytes; one that is too long becomes empty, so it fails. */
void tlog_path(char *path, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
