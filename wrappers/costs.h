/* Measures what recording a call takes on this core, from which a rank's overhead is estimated. */
#ifndef TLOG_WRAPPERS_COSTS_H
#define TLOG_WRAPPERS_COSTS_H

/* Once recording has started. It takes about half a millisecond. */
void tlog_measure_costs(void);

#endif
