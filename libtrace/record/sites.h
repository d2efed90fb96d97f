/* Unwinds a call's stack, and defines it in the log as a site that the converter can name. */
#ifndef TLOG_RECORD_SITES_H
#define TLOG_RECORD_SITES_H

#include "libtrace/record/modules.h"
#include "libtrace/record/python.h"
#include "libtrace/record/return_word.h"
#include "libtrace/record/unwind.h"

struct tlog_thread;

enum { TLOG_KNOWN_MODULES = 32, TLOG_KNOWN_PATHS = 1024 };

/* What a thread's log has defined already. */
struct tlog_sites {
    uint64_t unloads;
    unsigned module_count;
    struct tlog_module modules[TLOG_KNOWN_MODULES];
    uint64_t paths[TLOG_KNOWN_PATHS];
};

/* Why equal words on the stack may still belong to different sites. */
enum tlog_ambiguity {
    TLOG_AMBIGUITY_REGISTERS = 1, /* the unwinder needed more than the words that can be kept */
    TLOG_AMBIGUITY_DIRECTIVE = 2, /* an OpenMP region or task has jumped to MPI */
    TLOG_AMBIGUITY_PYTHON = 4,    /* an interpreter keeps its frames elsewhere */
    TLOG_AMBIGUITY_CHECK = 8,     /* TLOG_CHECK_PATHS */
};

struct tlog_stack_summary {
    uint64_t hash; /* of the frames */
    uint16_t frames;
    uint8_t ambiguities;
    bool is_whole; /* the last frame has no caller */
};

/* Scratch space, which a small stack could not hold. It starts as zeros. */
struct tlog_stack {
    struct tlog_stack_summary summary;
    bool is_cut; /* by TLOG_CALL_PATH */
    uint64_t frames[TLOG_MAX_CALL_PATH];
    uint64_t stack_pointers[TLOG_MAX_CALL_PATH];
    uint64_t path[1 + TLOG_MAX_CALL_PATH]; /* as the log gets it */
    size_t word_count;
    struct tlog_stack_word words[3 * TLOG_MAX_CALL_PATH]; /* that the frames depend on */
    struct tlog_unwind_cache cache;
    struct tlog_python_walker python;
};

/* Finds the callers of the wrapper whose return address is there, without the frames of tlog and of
 * MPI's bindings. */
void tlog_stack_unwind(struct tlog_thread *thread, struct tlog_stack *stack,
                       tlog_return_word *return_word);
/* Returns the site of the stack that was just unwound. */
uint64_t tlog_stack_define(struct tlog_thread *thread, struct tlog_stack *stack);
/* For an ambiguous stack: returns a key that tells its possible sites apart. */
uint64_t tlog_stack_disambiguate(struct tlog_thread *thread, struct tlog_stack *scratch,
                                 tlog_return_word *return_word,
                                 const struct tlog_stack_summary *known);

/* Frames of MPI's language bindings and of the tracer are left out of a path. */
static inline bool tlog_is_programs_frame(enum tlog_module_kind kind)
{
    return kind != TLOG_MODULE_BINDING && kind != TLOG_MODULE_TRACER;
}

/* Makes sure that the log defines the module of an address. One in no module gets an empty range.
 */
struct tlog_module tlog_site_note(struct tlog_thread *thread, uint64_t address);
void tlog_sites_refresh(struct tlog_thread *thread);

#endif
