/* Writes the totals of a rank whose logs may have become summaries: see format/totals.h. */
#ifndef TLOG_CONVERT_TOTALS_H
#define TLOG_CONVERT_TOTALS_H

#include "libtrace/convert/rank.h"

struct process;

/* Once its logs are translated. The file has the rank's own ids until map_totals. */
void write_totals(struct process *process);
/* Lists the addresses that the totals of one log will need in the job's symbols. */
void list_addresses_of_totals(const struct rank_job *job, uint32_t number);
void map_totals(const struct rank_job *job, const struct bytes *mapping, struct failure *failure);

#endif
