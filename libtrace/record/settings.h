/* The TLOG_* variables. */
#ifndef TLOG_RECORD_SETTINGS_H
#define TLOG_RECORD_SETTINGS_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

enum tlog_clock_choice { TLOG_CHOOSE_AUTO, TLOG_CHOOSE_COUNTER, TLOG_CHOOSE_MONOTONIC };

struct tlog_settings {
    char folder[PATH_MAX];       /* empty: the default */
    char local_folder[PATH_MAX]; /* empty: none */
    char label[256];
    enum tlog_clock_choice clock;
    bool summary; /* TLOG_MODE */
    bool reference;
    bool sync;
    bool keep_raw;
    bool openmp;
    bool check_paths;
    bool is_call_path_set;
    unsigned call_path;
    unsigned sample_rate; /* a second; 0: off */
    uint64_t max_size;    /* 0: no limit */
    uint32_t team_size;   /* of OMP_NUM_THREADS; 0: unknown */
    /* What was wrong, and what holds instead. Kept, so that one rank can say it for all. */
    char complaint[1024];
    char value[PATH_MAX]; /* the one being read; a thread's stack may be too small for it */
};

void tlog_settings_read(struct tlog_settings *settings);
void tlog_settings_complain(struct tlog_settings *settings, const char *name, const char *value,
                            const char *remedy);

#endif
