/* Lets a program add its own events to a tlog trace. Link with -ltlog. See tlog_begin(3). */
#ifndef TLOG_H
#define TLOG_H

#ifdef __cplusplus
extern "C" {
#endif

/* Named regions nest, each thread's on their own. tlog_end(NULL) ends the innermost one. */
void tlog_begin(const char *name);
void tlog_end(const char *name);
void tlog_mark(const char *name);

/* The classic API. All ranks call tlog_initialize after MPI_Init, and tlog_finalize, which writes
 * trace.log, before MPI_Finalize. */
int tlog_initialize(void);
void tlog_finalize(void);
void tlog_log(int event);
void tlog_log2(int event, int argument);
void tlog_log_filename(const char *name);
void tlog_flush(void);
void tlog_log_flush(void);
/* Names an instant, or an interval by its IN event. */
void tlog_name_event(int event, const char *name);

#ifdef __cplusplus
}
#endif

#define TLOG_START 1
#define TLOG_END 2
#define TLOG_EVENT_1_IN 10
#define TLOG_EVENT_1_OUT 11
#define TLOG_EVENT_2_IN 12
#define TLOG_EVENT_2_OUT 13
#define TLOG_EVENT_3_IN 14
#define TLOG_EVENT_3_OUT 15
#define TLOG_EVENT_4_IN 16
#define TLOG_EVENT_4_OUT 17
#define TLOG_EVENT_5_IN 18
#define TLOG_EVENT_5_OUT 19
#define TLOG_EVENT_6_IN 20
#define TLOG_EVENT_6_OUT 21
#define TLOG_EVENT_7_IN 22
#define TLOG_EVENT_7_OUT 23
#define TLOG_EVENT_8_IN 24
#define TLOG_EVENT_8_OUT 25
#define TLOG_EVENT_9_IN 26
#define TLOG_EVENT_9_OUT 27
#define TLOG_EVENT_1 31
#define TLOG_EVENT_2 32
#define TLOG_EVENT_3 33
#define TLOG_EVENT_4 34
#define TLOG_EVENT_5 35
#define TLOG_EVENT_6 36
#define TLOG_EVENT_7 37
#define TLOG_EVENT_8 38
#define TLOG_EVENT_9 39

#endif
