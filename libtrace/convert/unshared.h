/* Ranks whose host cannot see the run's folder write to a fallback folder, and send their files up
 * the tree to the first rank that can. These steps do nothing if all ranks see it. */
#ifndef TLOG_CONVERT_UNSHARED_H
#define TLOG_CONVERT_UNSHARED_H

#include "libtrace/convert/tree.h"

/* Before the rank converts its logs. */
void unshared_prepare(const struct tree *tree, const char *folder);
/* Moves the staged event and definition files. Every rank calls it. */
void unshared_gather_locations(const struct tree *tree, const char *folder);
/* After all ranks have done that. */
void unshared_tidy(const struct tree *tree, const char *folder);

#endif
