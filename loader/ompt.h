/* Answers an OpenMP runtime that looks for a tool, which it may do long before MPI starts. */
#ifndef TLOG_LOADER_OMPT_H
#define TLOG_LOADER_OMPT_H

/* Passes the tlog_ompt_state to the tracer, if that is loaded. */
void tlog_ompt_notify_tracer(void);

#endif
