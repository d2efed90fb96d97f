/* Walks up a stack. libunwind cannot serve: it takes the loader's lock, which deadlocks in a signal
 * handler, and it does not tell which words of the stack its answer depends on. */
#ifndef TLOG_RECORD_UNWIND_H
#define TLOG_RECORD_UNWIND_H

#include "libtrace/format/hints.h"
#include "libtrace/record/cfi.h"

#include <ucontext.h>

enum { TLOG_UNWIND_CACHE_BITS = 9 };

/* Starts as zeros. A signal handler needs one of its own. */
struct tlog_unwind_cache {
    struct tlog_cached_rules {
        uint64_t instruction;
        uint64_t unloads; /* see tlog_modules_unloads */
        /* Nearly all functions only push registers: these, with a bit for each in tlog_followed. */
        bool only_pushes;
        uint8_t pushed;
        struct tlog_frame_rules rules;
    } entries[1 << TLOG_UNWIND_CACHE_BITS];
};

struct tlog_stack_word {
    const uint64_t *address; /* NULL: the value was in a register */
    uint64_t value;
};

/* The words that a walk depends on, in the order in which it needed them. While they hold their
 * values, a walk from the same frame would read the same words, and find the same callers. */
struct tlog_stack_words {
    struct tlog_stack_word *words;
    size_t capacity;
    size_t count; /* may exceed the capacity */
};

struct tlog_cursor {
    uint64_t pc;
    bool is_interrupted; /* `pc` is the next instruction, and not a return address */
    uint32_t known;      /* a bit for each register */
    uint64_t values[TLOG_REGISTERS];
    uint64_t homes[TLOG_REGISTERS]; /* where it is saved; 0: it is in `values` */
    struct tlog_span live_stack;    /* optional; reading it needs no system call */
    struct tlog_peek peek;
    struct tlog_unwind_cache *cache;
    struct tlog_stack_words *needed; /* optional */
};

enum tlog_unwind_result {
    TLOG_UNWIND_CALLER,    /* the cursor is now in the caller */
    TLOG_UNWIND_OUTERMOST, /* the frame has no caller */
    TLOG_UNWIND_LOST,      /* it has no unwind table, or one that leads nowhere */
};

/* Modules must be known: see tlog_modules_refresh. */
enum tlog_unwind_result tlog_unwind_step(struct tlog_cursor *cursor);

/* Starts at the instruction that a signal has interrupted. */
void tlog_unwind_from_signal(struct tlog_cursor *cursor, const ucontext_t *context,
                             struct tlog_unwind_cache *cache);

/* Starts in the calling function, which must not return during the walk. */
TLOG_INLINE void tlog_unwind_from_here(struct tlog_cursor *cursor, struct tlog_unwind_cache *cache)
{
    *cursor = (struct tlog_cursor){.is_interrupted = true, .cache = cache};
#if defined(__x86_64__)
    cursor->known = 1U << 3 | 1U << 6 | 1U << TLOG_STACK_POINTER | 15U << 12;
    __asm__ volatile("mov %%rbx, 24(%1); mov %%rbp, 48(%1); mov %%rsp, 56(%1);"
                     "mov %%r12, 96(%1); mov %%r13, 104(%1); mov %%r14, 112(%1);"
                     "mov %%r15, 120(%1); lea -1(%%rip), %0"
                     : "=a"(cursor->pc)
                     : "d"(cursor->values)
                     : "memory");
#else
    cursor->known = 7U << 29;
    __asm__ volatile("stp x29, x30, [%1, 232]; mov %0, sp; str %0, [%1, 248]; adr %0, ."
                     : "=&r"(cursor->pc)
                     : "r"(cursor->values)
                     : "memory");
#endif
}

static inline uint64_t tlog_cursor_stack_pointer(const struct tlog_cursor *cursor)
{
    return cursor->values[TLOG_STACK_POINTER];
}

#endif
