/* Answers an OpenMP runtime that looks for a tool, which it may do long before MPI starts. */
#ifndef TLOG_PRELOAD_OMPT_H
#define TLOG_PRELOAD_OMPT_H

/* Tells the tracer, if it is loaded, what has come of that so far. */
void tlog_ompt_hand_over(void);

#endif
