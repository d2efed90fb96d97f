/* All that the generated wrappers call. */
#ifndef TLOG_CALLS_HOOKS_H
#define TLOG_CALLS_HOOKS_H

#include "loader/tracer.h"
#include "wrappers/calls/batches.h"
#include "wrappers/calls/collectives.h"
#include "wrappers/calls/completions.h"
#include "wrappers/calls/control.h"
#include "wrappers/calls/creations.h"
#include "wrappers/calls/messages.h"
#include "wrappers/calls/resources.h"
#include "wrappers/calls/starts.h"

#endif
