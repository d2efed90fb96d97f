/* The program's thread may have a small stack, and libdw alone needs over 128 KiB. */
#ifndef TLOG_RECORD_LARGE_STACK_H
#define TLOG_RECORD_LARGE_STACK_H

/* Calls the function in this thread, with at least 1 MiB of stack. Only if there is no memory for
 * that does it use the stack that is left. */
void tlog_on_large_stack(void (*function)(void *), void *argument);

#endif
