/* Has OTF2's library write a location's files, if its version is not one that otf2_layout.h knows.
 * The anchor bears that version, so the files must be in its layout. */
#ifndef TLOG_CONVERT_LIBRARY_WRITER_H
#define TLOG_CONVERT_LIBRARY_WRITER_H

#include "libtrace/convert/system.h"

#include <otf2/OTF2_GeneralDefinitions.h>

bool needs_library_writer(void);

/* A writer makes one file in `folder`: that of the events or that of the definitions, whichever
 * it is given. `room` is at least the size of the latter. NULL after a failure. */
struct library_writer *library_open(const char *folder, uint64_t location, size_t room,
                                    struct failure *failure);
/* Passes on the events of a chunk that events.c has encoded. */
void library_write_events(struct library_writer *writer, const uint8_t *chunk);
void library_write_mapping(struct library_writer *writer, OTF2_MappingType type,
                           const uint32_t *ids, uint32_t count);
void library_close(struct library_writer *writer);

#endif
