#include "libtrace/record/archive_size.h"

#include "libtrace/format/samples.h"

/* OTF2 gives each event a time of 9 bytes, and a call's entry its site and path. */
enum { ENTER = 28, LEAVE = 28, REQUEST = 20, SAMPLE = 32, OTHER_EVENT = 56, DEFINITION = 64 };

uint64_t tlog_archive_size(const struct tlog_record *records, uint32_t count)
{
    uint64_t size = 0;
    for (uint32_t index = 0; index < count; index++) {
        const struct tlog_record *record = &records[index];
        if (record->kind == TLOG_RECORD_ENTER) {
            size += ENTER;
        } else if (record->kind == TLOG_RECORD_LEAVE) {
            size += LEAVE;
        } else if (record->kind == TLOG_RECORD_COMPLETED || record->kind == TLOG_RECORD_RESTARTED) {
            size += REQUEST * (1 + (uint64_t)record->slot);
        } else if (record->kind == TLOG_RECORD_ACTION) {
            size += REQUEST;
        } else if (record->kind == TLOG_RECORD_SAMPLE || record->kind == TLOG_RECORD_FRAME) {
            size += SAMPLE;
        } else if (record->kind >= TLOG_FIRST_DEFINITION ||
                   record->kind == TLOG_RECORD_CORE_READING) {
            size += DEFINITION + record->arg;
            index += (record->arg + sizeof *record - 1) / sizeof *record;
        } else if (record->kind != TLOG_RECORD_AWAITS && !tlog_is_shape_update(record)) {
            size += OTHER_EVENT;
        }
    }
    /* The records may begin inside a long definition, and so be misread. */
    uint64_t most = (uint64_t)count * 64 * REQUEST;
    return size < most ? size : most;
}
