/* What libtlog.so, which knows no MPI, finds in the module that holds the tracer proper. */
#ifndef TLOG_LOADER_TRACER_H
#define TLOG_LOADER_TRACER_H

#include "libtrace/format/files.h"
#include "libtrace/record/sampler.h"

#include <stddef.h>
#include <stdint.h>

#define TLOG_EXPORT __attribute__((visibility("default")))
#define TLOG_TRACER_MODULE "tracer"
#define TLOG_TRACER_SYMBOL "tlog_tracer"

typedef void tlog_any_function(void);

/* Whether an OpenMP runtime has accepted our OMPT tool. The fields may change at any time. */
struct tlog_ompt_state {
    tlog_any_function *set_callback; /* NULL unless a runtime has taken ours */
    enum tlog_openmp_gap gap;
};

struct tlog_wrapper {
    const char *name;
    tlog_any_function *function;
};

struct tlog_tracer {
    const char *version; /* of tlog; it stays first, as a module may be added to any installation */
    const struct tlog_wrapper *wrappers; /* the last has no name */
    void (*refresh_modules)(void);
    void (*new_libraries)(size_t loaded_at_start);
    void (*set_ompt_state)(const struct tlog_ompt_state *state);
    __typeof__(tlog_sampler_create_thread) *create_thread;
    __typeof__(tlog_sampler_expect_signal_stack) *expect_signal_stack;

    void (*begin)(const char *name, size_t length);
    void (*end)(const char *name, size_t length);
    void (*mark)(const char *name, size_t length);
    void (*name_event)(int event, const char *name, size_t length);
    void (*log)(int event, int argument);
    void (*log_filename)(const char *name, size_t length);
    void (*initialize)(void);
    void (*flush)(void);
    void (*finalize)(void);
};

extern const struct tlog_wrapper tlog_wrappers[];

#endif
