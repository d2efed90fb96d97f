/* The files of a run's raw/ folder. All numbers are little-endian.
 *
 *   RANK.rank           tlog_rank_file, then how the rank was started (description.h)
 *   RANK-THREAD.log     tlog_log_header, then blocks of records (blocks.h)
 *   RANK-THREAD.ring    tlog_ring_header, the records that are not packed yet, and the log's tail
 *   RANK-THREAD.samples.log and .ring    the same for the thread's samples (samples.h)
 *   RANK-INDEX.other.log and .ring       the samples of a thread that has no log of calls
 *
 * A log or ring may be a symbolic link into storage that only the rank's host can see. A ring is
 * removed once its log is closed. Threads count from 0, and a thread that ends leaves its number
 * to the next one that starts. */
#ifndef TLOG_FORMAT_FILES_H
#define TLOG_FORMAT_FILES_H

#include <assert.h>
#include <stdbool.h>
#include <stdint.h>

#define TLOG_FORMAT_VERSION 4 /* versions 1 to 3 are read too */
#define TLOG_RANK_FILE_V1_SIZE 512
#define TLOG_RANK_MAGIC "TLOGRANK"
#define TLOG_LOG_MAGIC "TLOG-LOG"
#define TLOG_RING_MAGIC "TLOGRING"
#define TLOG_RAW_FOLDER "raw"
#define TLOG_JOB_LINK "job" /* beside it; its text is the job's key, a colon and the first rank */

/* A log's number is its thread's, with these bits. */
#define TLOG_SAMPLE_LOG (1U << 31)
#define TLOG_OTHER_THREAD (1U << 30) /* only in a sample log */

/* For printf: a log's or ring's name, up to its ending. */
#define TLOG_LOG_STEM "%u-%u%s"
#define TLOG_LOG_STEM_OF(rank, number)                                                             \
    (rank), (number) & (TLOG_OTHER_THREAD - 1),                                                    \
        (number)&TLOG_OTHER_THREAD ? ".other"                                                      \
        : (number)&TLOG_SAMPLE_LOG ? ".samples"                                                    \
                                   : ""

/* One instant on the recorder's counter and on CLOCK_MONOTONIC. */
struct tlog_clock_pair {
    uint64_t ticks;
    uint64_t nanoseconds;
};

/* One instant on this rank's counter and on that of a lower rank, found by ping-pong. */
struct tlog_clock_sync {
    uint64_t ticks;
    uint64_t parent_ticks;
    uint64_t error_ticks; /* half the round trip, on this rank's counter */
    int32_t parent;       /* rank 0 names itself */
    uint32_t measured;    /* 0: the other fields are void */
};

enum tlog_clock_source { TLOG_CLOCK_COUNTER = 1, TLOG_CLOCK_MONOTONIC = 2 };

/* Why a rank's logs end early. */
enum tlog_stop_reason {
    TLOG_STOP_NONE = 0,
    TLOG_STOP_WRITE_FAILED = 1, /* stop_errno says how */
    TLOG_STOP_SIZE_LIMIT = 2,   /* TLOG_MAX_SIZE */
};

/* Why some or all of a rank's OpenMP threads are missing from its logs. */
enum tlog_openmp_gap {
    TLOG_GAP_NONE = 0,
    TLOG_GAP_OFF = 1,        /* TLOG_OPENMP */
    TLOG_GAP_OTHER_TOOL = 2, /* another tool uses the runtime's OMPT interface */
    TLOG_GAP_RUNTIME = 3,    /* the runtime cannot be hooked safely */
    TLOG_GAP_TASKS = 4,      /* the program has more task constructs than can be told apart */
};

/* Why a rank has no samples. */
enum tlog_sample_gap {
    TLOG_SAMPLES_TAKEN = 0,
    TLOG_SAMPLES_OFF = 1,         /* TLOG_SAMPLE */
    TLOG_SAMPLES_OLD_KERNEL = 2,  /* whose timers may interrupt system calls */
    TLOG_SAMPLES_REFUSED = 3,     /* the system gave no timer or thread */
    TLOG_SAMPLES_NO_SIGNAL = 4,   /* the C library reserves no signal that sampling can use */
    TLOG_SAMPLES_CHECKER = 5,     /* the program runs under ThreadSanitizer or Valgrind */
    TLOG_SAMPLES_OTHER_CLOCK = 6, /* a library, such as libfaketime, has replaced clock_gettime */
};

/* Who can see the lock that a living rank holds on its file. */
enum tlog_rank_lock { TLOG_LOCK_NONE = 0, TLOG_LOCK_ON_HOST = 1, TLOG_LOCK_SHARED = 2 };

#define TLOG_BINDING_CORES 1024

/* What the recorder's usual work takes, as measured at the start, in 256ths of a tick. */
struct tlog_costs {
    uint32_t call;
    uint32_t between_calls; /* the part of `call` that lies outside its two readings of the clock */
    uint32_t request;       /* to keep it from its start to its completion */
};
enum { TLOG_COST_SCALE = 256 };

/* Rewritten in place when the clocks are synchronised, when recording stops, and at the end. */
struct tlog_rank_file {
    char magic[8];
    uint32_t version;
    uint32_t clock_source;
    uint32_t rank;
    uint32_t world_size;
    uint32_t pid;
    uint32_t threads;  /* the logs that were created */
    uint32_t finished; /* 1: the program reached MPI_Finalize, and all logs are closed */
    uint32_t stop_reason;
    uint32_t stop_errno;
    uint32_t progress_thread; /* 1: the MPI library was asked for one */
    uint32_t cores;           /* that any of its recorded threads may run on */
    uint32_t host_cores;
    uint64_t process_start; /* field 22 of /proc/PID/stat, which tells a reused pid */
    /* Equal in ranks that should read the very same counter. A sync that disagrees overrules it. */
    uint64_t clock_domain;
    struct tlog_clock_pair first_pair;
    struct tlog_clock_pair last_pair;
    uint64_t realtime_ns;      /* CLOCK_REALTIME at first_pair: the fallback without a sync */
    int64_t realtime_error_ns; /* the kernel's bound for it; -1: unknown */
    uint64_t stop_ticks;
    struct tlog_clock_sync first_sync;
    struct tlog_clock_sync last_sync;
    char host[72];
    char program[128];
    char mpi_library[116];
    uint32_t openmp_gap;

    /* Version 1 ends here, and reads as zeros from here on. */
    struct tlog_costs costs;
    uint32_t is_call_path_set; /* 1: the user has asked for call paths */
    char unknown_python[32];   /* an interpreter whose frames cannot be read, or empty */
    /* These tell whether the rank still runs (liveness.h). Zeros before version 3. */
    uint64_t boot_id;        /* a hash of its kernel's */
    uint64_t namespaces;     /* in which `pid` and `process_start` hold */
    uint64_t inode;          /* of this file, if it is locked */
    uint32_t lock;           /* a tlog_rank_lock */
    uint32_t is_known_ended; /* 1: tlog recover --collect has found it so on its host */
    uint64_t command_hash;   /* equal in ranks with the same command and label; 0: unknown */
    uint64_t unused[34];
    uint64_t may_summarize;    /* 1: its logs may become summaries (summary/log.h) */
    uint32_t sample_period_ns; /* of CPU time; 0: no samples */
    uint32_t sample_gap;
    uint64_t peak_memory;                      /* resident bytes; 0: unknown */
    uint64_t binding[TLOG_BINDING_CORES / 64]; /* a bit for each of `cores` */
};

struct tlog_log_header {
    char magic[8];
    uint32_t version;
    uint32_t rank;
    uint32_t thread;
    uint32_t unused[3];
};

/* A thread's records are the log's first `flushed` bytes once unpacked, then position - flushed
 * bytes of the ring.
 *
 * The log's file may lack its tail: the bytes from the last multiple of TLOG_TAIL_BYTES up to
 * `log_size`. They follow the ring's `capacity`.
 *
 * The writer stores each number only after the data that it covers. To read a live ring, copy it,
 * and try again unless tlog_ring_is_unmoved. */
struct tlog_ring_header {
    char magic[8];
    uint32_t version;
    uint32_t capacity; /* bytes of records after this header */
    uint64_t flushed;
    uint64_t position;
    struct tlog_clock_pair last_pair; /* taken at the latest flush */
    uint64_t peak_memory;             /* of the rank so far, in thread 0's sample ring; else 0 */
    uint64_t log_size;                /* with its header; 0: no tail, as before version 4 */
};

enum { TLOG_TAIL_BYTES = 256 << 10 };

static inline bool tlog_ring_is_unmoved(const struct tlog_ring_header *before,
                                        const struct tlog_ring_header *after)
{
    return before->flushed == after->flushed && before->log_size == after->log_size;
}

static_assert(sizeof(struct tlog_rank_file) == 1024, "two sectors, and no field spans both");
static_assert(sizeof(struct tlog_log_header) == 32, "keeps the blocks aligned");
static_assert(sizeof(struct tlog_ring_header) == 64, "keeps the records aligned");

#endif
