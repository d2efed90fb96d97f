/* Opens the converter when it is needed, so that the program never sees OTF2 or libdw. Both
 * functions are collective over the job's ranks. */
#ifndef TLOG_WRAPPERS_CONVERTER_H
#define TLOG_WRAPPERS_CONVERTER_H

#include "libtrace/convert/convert.h"

bool tlog_converter_write_archive(struct tlog_convert_result *result);
/* After that. Returns whether there were fallback folders, and all their logs have been copied. */
bool tlog_converter_gather_raw_logs(void);
bool tlog_converter_write_classic(const char *path, struct tlog_convert_result *result);

#endif
