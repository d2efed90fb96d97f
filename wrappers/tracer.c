#include "loader/tracer.h"

#include "config.h"
#include "libtrace/record/thread.h"
#include "openmp/openmp.h"
#include "wrappers/classic.h"

TLOG_EXPORT const struct tlog_tracer tlog_tracer = {
    .version = PACKAGE_VERSION,
    .wrappers = tlog_wrappers,
    .refresh_modules = tlog_modules_refresh,
    .new_libraries = tlog_openmp_new_libraries,
    .set_ompt_state = tlog_openmp_set_ompt_state,
    .create_thread = tlog_sampler_create_thread,
    .expect_signal_stack = tlog_sampler_expect_signal_stack,
    .begin = tlog_user_begin,
    .end = tlog_user_end,
    .mark = tlog_user_mark,
    .name_event = tlog_user_name_event,
    .log = tlog_user_classic,
    .log_filename = tlog_classic_set_path,
    .initialize = tlog_classic_initialize,
    .flush = tlog_classic_flush,
    .finalize = tlog_classic_finalize,
};
