/* Estimates the size of raw records in the OTF2 archive, which is several times their packed
 * size. */
#ifndef TLOG_RECORD_ARCHIVE_SIZE_H
#define TLOG_RECORD_ARCHIVE_SIZE_H

#include "libtrace/format/records.h"

/* An estimate in bytes that errs on the high side. */
uint64_t tlog_archive_size(const struct tlog_record *records, uint32_t count);

#endif
