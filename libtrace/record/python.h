/* Puts the lines of Python code into call paths, by reading CPython's own data without the GIL. */
#ifndef TLOG_RECORD_PYTHON_H
#define TLOG_RECORD_PYTHON_H

#include "libtrace/format/hints.h"
#include "libtrace/format/python.h"
#include "libtrace/format/records.h"
#include "libtrace/record/peek.h"

enum {
    /* The interpreter may put a frame of its own between any two of the program's. */
    TLOG_PYTHON_DEPTH = 2 * TLOG_MAX_CALL_PATH,
    TLOG_PYTHON_KNOWN_LINES = 1024,
};

/* Guarded reads, which note a failure instead of returning it. */
struct tlog_python_memory {
    struct tlog_peek peek;
    bool failed;
    /* Another thread may wake up and unmap its frames, so those are read through /proc. */
    uint64_t other_thread; /* its state; 0: the calling thread is read */
    int file;
};

/* What one log knows of Python's lines. It starts as zeros, but for the first three fields. */
struct tlog_python_walker {
    /* Writes a TLOG_RECORD_PYTHON_FRAME, and returns whether there was room for it. */
    bool (*define)(void *context, const void *payload, size_t size);
    void *context;
    bool in_signal; /* it is used by a signal handler */

    struct tlog_python_memory memory;
    struct {
        uint64_t instruction;
        uint64_t address;
    } lines[TLOG_PYTHON_KNOWN_LINES];
    uint64_t defined[TLOG_PYTHON_KNOWN_LINES];

    /* Scratch space, which a small stack could not hold. */
    struct tlog_python_step {
        uint64_t address;
        uint64_t stack; /* within the native frame that runs it; 0: unknown */
    } steps[TLOG_PYTHON_DEPTH];
    struct tlog_python_definition {
        struct tlog_python_frame frame;
        char names[2 * (TLOG_MAX_NAME + 1)];
    } definition;
};

enum tlog_python_state { TLOG_PYTHON_NONE, TLOG_PYTHON_UNKNOWN, TLOG_PYTHON_KNOWN };
extern TLOG_HIDDEN enum tlog_python_state tlog_python_state;

/* Looks for an interpreter, unless one has been found. tlog_modules_refresh calls this. */
void tlog_python_find(void);

/* Whether the process has an interpreter whose frames can be read. Once true, it stays so. */
static inline bool tlog_python_is_known(void)
{
    return __atomic_load_n(&tlog_python_state, __ATOMIC_ACQUIRE) == TLOG_PYTHON_KNOWN;
}

/* The name of an interpreter whose frames cannot be read; else empty. */
const char *tlog_python_unknown(void);

/* Whether one of these native frames is a known interpreter's. */
bool tlog_python_is_among(const uint64_t *addresses, size_t count);

/* A hash of the calling thread's Python stack, or 0 if it has none. Equal native paths with equal
 * keys merge alike. Only for a known interpreter, and not in a signal handler: it reads unguarded.
 */
uint64_t tlog_python_stack_key(void);

/* A stack of the calling thread, innermost frame first. */
struct tlog_native_stack {
    const uint64_t *addresses;
    const uint64_t *stack_pointers; /* of each frame: see tlog_cursor_stack_pointer */
    size_t count;
};

/* Copies at most `most` frames to `merged`, with Python's in place of those of the interpreter and
 * of mpi4py, and returns their number. `cut_short` says whether outer frames are missing: before,
 * from the native stack; after, from the merged one. Safe in a signal handler. */
size_t tlog_python_merge(struct tlog_python_walker *walker, struct tlog_native_stack native,
                         uint64_t *merged, size_t most, bool *cut_short);

/* What a known interpreter keeps for the calling thread, or 0. Not in a signal handler. */
uint64_t tlog_python_thread_state(void);

/* Like tlog_python_merge, for the blocked thread that has this state. Returns 0 if it cannot. */
size_t tlog_python_merge_blocked(struct tlog_python_walker *walker, uint64_t thread_state,
                                 struct tlog_native_stack native, uint64_t *merged, size_t most,
                                 bool *cut_short);

#endif
