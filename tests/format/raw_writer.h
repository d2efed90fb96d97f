/* Makes raw files by hand, for the tests of their readers. */
#ifndef TLOG_TESTS_RAW_WRITER_H
#define TLOG_TESTS_RAW_WRITER_H

#include "libtrace/format/files.h"
#include "libtrace/format/records.h"

#include <stdbool.h>
#include <stddef.h>

/* A run's folder with an empty raw/ in it, which is the working directory until folder_teardown. */
void folder_setup(void);
void folder_teardown(void);

void write_file(const char *path, const void *data, size_t size);
/* Memory from malloc with a NUL after the contents, or NULL. */
char *read_file(const char *path, size_t *size);
bool file_exists(const char *path);

/* A finished rank whose ticks are the trace's nanoseconds. */
struct tlog_rank_file rank_file(uint32_t rank, uint32_t world_size);
void save_rank_file(const struct tlog_rank_file *file);

/* These build one log at a time. */
void put(const void *record);
void put_event(uint8_t kind, uint8_t flags, uint16_t slot, uint32_t arg, uint64_t time);
void put_definition(uint8_t kind, uint8_t flags, uint16_t slot, const void *payload, size_t size);
void put_name(uint8_t kind, uint16_t slot, const char *name);
/* Defines the shape, and its function in the slot of the same number. */
void put_shape(uint16_t slot, const char *function, struct tlog_shape shape);
/* Its groups have one range each, and `remote.count` may be 0. */
void put_comm(struct tlog_comm_definition comm, struct tlog_rank_range local,
              struct tlog_rank_range remote, const char *name);
/* Communicator 1. */
void put_world(uint32_t rank, uint32_t world_size);
void put_enter(uint16_t slot, uint32_t arg, uint64_t time);
void put_leave(enum tlog_outcome outcome, uint16_t slot, uint32_t arg, uint64_t time);
void put_polls(uint32_t count, uint32_t inside, uint64_t end);
void put_action(enum tlog_action_kind action, uint16_t slot, uint32_t request, int32_t tag);
size_t records_put(void);
void keep_first_records(size_t most);
extern size_t records_in_a_block;

/* These write what was put, and start afresh. */
void save_closed_log(uint32_t rank, uint32_t thread);
/* As a kill leaves it: `flushed` records in a log that is allocated ahead, the rest in a ring. */
void save_open_log(uint32_t rank, uint32_t thread, size_t flushed);

/* A small generator, so that a seed gives the same test everywhere. */
uint64_t next_random(uint64_t *state);

#endif
