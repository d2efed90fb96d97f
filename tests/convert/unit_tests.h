/* What the converter's unit tests share. They judge an archive by what otf2-print makes of it. */
#ifndef TLOG_TESTS_CONVERT_UNIT_TESTS_H
#define TLOG_TESTS_CONVERT_UNIT_TESTS_H

#include "libtrace/convert/convert.h"
#include "tests/convert/sample_run.h"
#include "tests/format/raw_writer.h"

#include <check.h>
#include <otf2/otf2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void add_encoding_tests(TCase *tests);
void add_event_tests(TCase *tests);
void add_user_event_tests(TCase *tests);
void add_clock_tests(TCase *tests);
void add_recovery_tests(TCase *tests);
void add_together_tests(TCase *tests);
void add_checkpoint_tests(TCase *tests);
void add_damage_tests(TCase *tests);

extern struct tlog_convert_result result;

/* Converts the working directory in place, which must succeed. */
void convert(void);
/* Saves what was put as the closed log of rank 0, gives the others none, and converts. */
void convert_rank_0(uint32_t ranks);

/* The output of `otf2-print -Werror ARGUMENTS`, without ids, quotes and padding, an event a line:
 * "LEAVE 0 20 Region: MPI_Test (tlog:failed; UINT8; 1)". It lasts until the next call. */
const char *printed(const char *arguments);
/* The events of a location, without its id and the names of fields and types:
 * "LEAVE 20 MPI_Test failed=1". */
const char *events_of(uint64_t location);

void expect_valid(const char *anchor);
/* Reads a location with the library, and returns the number of its events. */
uint64_t read_regions(const char *anchor, uint64_t location, OTF2_EvtReaderCallback_Enter enter,
                      OTF2_EvtReaderCallback_Leave leave, void *context);

#define EXPECT_EVENTS(location, expected) ck_assert_str_eq(events_of(location), expected)
#define EXPECT_IN(text, part) ck_assert_msg(strstr(text, part), "no \"%s\" in %.3000s", part, text)

#endif
