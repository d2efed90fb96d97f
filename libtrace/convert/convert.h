/* Turns raw logs into an OTF2 archive or a classic trace.log. Knows nothing of MPI. */
#ifndef TLOG_CONVERT_CONVERT_H
#define TLOG_CONVERT_CONVERT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TLOG_CONVERT_EXPORT __attribute__((visibility("default")))

/* The processes that convert together: the ranks of the traced job, or those of an analysis. */
struct tlog_ranks {
    int rank;
    int size;
    /* Blocks until the data may be reused. Messages between two ranks keep their order. */
    void (*send)(int to, const void *data, size_t size);
    /* Returns memory from malloc, or NULL if there was none; either way the message is consumed
     * and `size` is set. */
    void *(*receive)(int from, size_t *size);
    /* A rank whose host cannot see the run's folder writes to a fallback folder. Rank 0 never
     * does. */
    bool has_fallback_folder;
    bool any_has_fallback_folder;
};

struct tlog_convert_result {
    bool complete; /* the output holds the whole run */
    uint64_t events;
    char message[512]; /* why there is no output, or what it lacks */
};

/* Writes FOLDER/traces.otf2. Every rank calls it, also one that has no logs, and all get the same
 * answer: whether the archive was written. It leaves the raw logs alone. */
TLOG_CONVERT_EXPORT bool tlog_convert_together(const char *folder, const struct tlog_ranks *ranks,
                                               struct tlog_convert_result *result);

/* Copies the raw logs from fallback folders into the run's folder. Every rank calls it, and all get
 * the same answer. */
TLOG_CONVERT_EXPORT bool tlog_gather_raw_logs(const char *folder, const struct tlog_ranks *ranks,
                                              struct tlog_convert_result *result);

/* Writes the classic events of logs that are still open to PATH, on rank 0. Every rank calls it. */
TLOG_CONVERT_EXPORT bool tlog_convert_classic(const char *folder, const char *path,
                                              const struct tlog_ranks *ranks,
                                              struct tlog_convert_result *result);

/* Gets a fraction from 0 to 1, and returns false to cancel. Any thread may call it, one at a time.
 */
typedef bool tlog_convert_progress(void *context, double fraction);

/* Writes OUTPUT/traces.otf2 from the logs of a finished, killed or running job in FOLDER, which it
 * changes only if it is OUTPUT; a running job needs another OUTPUT. `progress` may be NULL. */
TLOG_CONVERT_EXPORT bool tlog_convert_alone(const char *folder, const char *output,
                                            tlog_convert_progress *progress, void *context,
                                            struct tlog_convert_result *result);

struct tlog_snapshot_options {
    /* Go on from the snapshot in OUTPUT, and leave checkpoints for the next one. */
    bool is_kept;
    /* Gets an estimate of the snapshot's size before it is written. False gives up. */
    bool (*has_room)(void *context, uint64_t bytes);
    tlog_convert_progress *progress;
    void *context;
    /* NULL, or the processes that share the work. All must see OUTPUT, and get the same answer. */
    const struct tlog_ranks *processes;
    unsigned threads; /* at most; 0: one for each core */
};

/* As tlog_convert_alone, for a reader. If the snapshot is kept, OUTPUT's archive is replaced. */
TLOG_CONVERT_EXPORT bool tlog_convert_snapshot(const char *folder, const char *output,
                                               const struct tlog_snapshot_options *options,
                                               struct tlog_convert_result *result);

/* Whether FOLDER's archive was made while the job ran or some logs were out of reach, and its raw
 * logs may hold more by now. The next conversion replaces such an archive. */
TLOG_CONVERT_EXPORT bool tlog_archive_is_outdated(const char *folder);

/* Removes FOLDER's raw logs and the files that they link to, if FOLDER/traces.otf2 holds all that
 * they do. It refuses while a rank runs, or may run on another host, or while a log cannot be read
 * here, and says why in the result's message. */
TLOG_CONVERT_EXPORT bool tlog_remove_raw_logs(const char *folder,
                                              struct tlog_convert_result *result);

/* Replaces the links in FOLDER's raw logs by the files that they point to, for the ranks that ran
 * on this host and have ended, and notes in their files that they have. The result's `events`
 * counts the files that were moved; it is `complete` if no link is left. */
TLOG_CONVERT_EXPORT bool tlog_collect_raw_logs(const char *folder,
                                               struct tlog_convert_result *result);

/* Copies the raw logs of this host's ranks, which may be running, into OUTPUT. The result's
 * `events` counts those ranks. */
TLOG_CONVERT_EXPORT bool tlog_copy_raw_logs(const char *folder, const char *output,
                                            struct tlog_convert_result *result);

#ifdef __cplusplus
}
#endif

#endif
