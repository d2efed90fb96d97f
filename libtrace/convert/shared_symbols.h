/* Lets one rank read the debug information for all. A large program's takes seconds and hundreds
 * of megabytes, which every rank would load from the file system at once. */
#ifndef TLOG_CONVERT_SHARED_SYMBOLS_H
#define TLOG_CONVERT_SHARED_SYMBOLS_H

#include "libtrace/convert/rank.h"
#include "libtrace/convert/tree.h"

/* Collective. Fills the job's symbols with the places that its logs name. Any that are still
 * missing afterwards, the rank looks up by itself. */
void share_symbols(const struct tree *tree, const struct rank_job *job);

#endif
