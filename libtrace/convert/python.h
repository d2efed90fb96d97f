/* Gives the addresses that stand for Python's lines their meaning. */
#ifndef TLOG_CONVERT_PYTHON_H
#define TLOG_CONVERT_PYTHON_H

#include "libtrace/convert/sites.h"

/* Takes the payload of a TLOG_RECORD_PYTHON_FRAME, and returns false if it is damaged. */
bool python_define_frame(struct sites *sites, struct cursor payload);

#endif
