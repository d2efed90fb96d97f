/* TLOG_CHECK_PATHS: compares the remembered path of every call with what libunwind finds. */
#ifndef TLOG_RECORD_PATH_CHECK_H
#define TLOG_RECORD_PATH_CHECK_H

#include "libtrace/record/sites.h"

void tlog_path_check(struct tlog_thread *thread, tlog_return_word *return_word,
                     const struct tlog_stack_summary *remembered);
/* Tells the user the result, if they asked for the check. */
void tlog_path_check_report(void);

#endif
