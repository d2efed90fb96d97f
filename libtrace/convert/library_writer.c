#include "libtrace/convert/library_writer.h"

#include "libtrace/convert/attributes.h"
#include "libtrace/convert/otf2_layout.h"
#include "libtrace/convert/staging.h"

#include <inttypes.h>
#include <otf2/otf2.h>
#include <pthread.h>
#include <stdio.h>

/* The library writes only whole archives, and their ranks must act together. So each file is made
 * in an archive of its own, and moved out of that. */
struct library_writer {
    OTF2_Archive *archive;
    OTF2_EvtWriter *events;
    OTF2_DefWriter *definitions;
    OTF2_AttributeList *list;
    uint64_t location;
    struct path folder;
    struct path scratch;
    struct failure *failure;
};

/* OTF2 tells its version only through an open archive. This one is never closed, and so makes no
 * file. */
static OTF2_Archive *unused_archive;

static void open_unused_archive(void)
{
    unused_archive = OTF2_Archive_Open(".", ARCHIVE_NAME, OTF2_FILEMODE_WRITE, CHUNK_SIZE,
                                       CHUNK_SIZE, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
}

bool needs_library_writer(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_unused_archive);
    uint8_t version[3] = {0};
    if (unused_archive)
        OTF2_Archive_GetVersion(unused_archive, &version[0], &version[1], &version[2]);
    return !is_known_otf2(version[0], version[1]) || is_library_wanted();
}

static void check(struct library_writer *writer, OTF2_ErrorCode code)
{
    if (code != OTF2_SUCCESS)
        fail(writer->failure, "cannot write in %.400s: %s", writer->folder.text,
             OTF2_Error_GetDescription(code));
}

static OTF2_FlushType always_flush(void *user, OTF2_FileType type, OTF2_LocationRef location,
                                   void *caller, bool last)
{
    (void)user, (void)type, (void)location, (void)caller, (void)last;
    return OTF2_FLUSH;
}

struct library_writer *library_open(const char *folder, uint64_t location, size_t room,
                                    struct failure *failure)
{
    static const OTF2_FlushCallbacks flush = {always_flush, NULL};
    struct library_writer *writer = malloc(sizeof *writer);
    if (!writer) {
        fail_for_memory(failure);
        return NULL;
    }
    *writer = (struct library_writer){
        .list = OTF2_AttributeList_New(), .location = location, .failure = failure};
    path_format(&writer->folder, "%s", folder);
    path_format(&writer->scratch, "%s/%" PRIu64 ".archive", folder, location);
    writer->archive = OTF2_Archive_Open(writer->scratch.text, ARCHIVE_NAME, OTF2_FILEMODE_WRITE,
                                        CHUNK_SIZE, room < CHUNK_SIZE ? CHUNK_SIZE : room,
                                        OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    check(writer, OTF2_Archive_SetFlushCallbacks(writer->archive, &flush, NULL));
    check(writer, OTF2_Archive_SetSerialCollectiveCallbacks(writer->archive));
    if (!failed(failure))
        return writer;
    library_close(writer);
    return NULL;
}

static void add_attributes(struct library_writer *writer, const uint8_t **at)
{
    for (uint64_t count = take_trimmed(at); count > 0; count--) {
        OTF2_AttributeRef id = (OTF2_AttributeRef)take_trimmed(at);
        OTF2_Type type = *(*at)++;
        /* The narrower members of the union share its first bytes. */
        OTF2_AttributeValue value = {.uint64 =
                                         type == OTF2_TYPE_UINT8 ? *(*at)++ : take_trimmed(at)};
        check(writer, OTF2_AttributeList_AddAttribute(writer->list, id, type, value));
    }
}

static OTF2_ErrorCode write_metric(struct library_writer *writer, uint64_t time, const uint8_t **at)
{
    OTF2_Type types[UINT8_MAX];
    OTF2_MetricValue values[UINT8_MAX];
    OTF2_MetricRef metric = (OTF2_MetricRef)take_trimmed(at);
    uint8_t count = *(*at)++;
    for (uint8_t index = 0; index < count; index++) {
        types[index] = *(*at)++;
        values[index].unsigned_int = take_trimmed(at);
    }
    return OTF2_EvtWriter_Metric(writer->events, writer->list, time, metric, count, types, values);
}

#define VALUES_0
#define VALUES_1 , values[0]
#define VALUES_2 VALUES_1, values[1]
#define VALUES_3 VALUES_2, values[2]
#define VALUES_4 VALUES_3, values[3]
#define VALUES_5 VALUES_4, values[4]
#define VALUES_6 VALUES_5, values[5]

static OTF2_ErrorCode write_record(struct library_writer *writer, uint8_t kind, uint64_t time,
                                   const uint8_t **at)
{
    uint64_t values[MOST_FIELDS] = {0};
    const char *fields = event_fields(kind);
    for (size_t index = 0; fields[index]; index++)
        values[index] = fields[index] == 'b' ? *(*at)++ : take_trimmed(at);
    switch (kind) {
#define TLOG_ROW(name, their_name, id, count, fields)                                              \
    case id:                                                                                       \
        return OTF2_EvtWriter_##their_name(writer->events, writer->list, time VALUES_##count);
        TLOG_OTF2_WRITTEN_EVENTS(TLOG_ROW)
#undef TLOG_ROW
    default:
        return write_metric(writer, time, at);
    }
}

void library_write_events(struct library_writer *writer, const uint8_t *chunk)
{
    if (!writer->events) {
        check(writer, OTF2_Archive_OpenEvtFiles(writer->archive));
        writer->events = OTF2_Archive_GetEvtWriter(writer->archive, writer->location);
        check(writer, writer->events ? OTF2_SUCCESS : OTF2_ERROR_MEM_FAULT);
    }
    uint64_t time = 0;
    const uint8_t *at = chunk + CHUNK_HEADER_SIZE;
    for (uint8_t marker; (marker = *at++) > MARKER_END_OF_FILE && !failed(writer->failure);) {
        if (marker == MARKER_TIMESTAMP) {
            time = take_fixed(&at);
            continue;
        }
        at += event_has_length(marker);
        if (marker == MARKER_ATTRIBUTES)
            add_attributes(writer, &at);
        else
            check(writer, write_record(writer, marker, time, &at));
    }
}

void library_write_mapping(struct library_writer *writer, OTF2_MappingType type,
                           const uint32_t *ids, uint32_t count)
{
    if (!writer->definitions) {
        check(writer, OTF2_Archive_OpenDefFiles(writer->archive));
        writer->definitions = OTF2_Archive_GetDefWriter(writer->archive, writer->location);
        check(writer, writer->definitions ? OTF2_SUCCESS : OTF2_ERROR_MEM_FAULT);
    }
    if (count == 0 || failed(writer->failure))
        return;
    OTF2_IdMap *map = OTF2_IdMap_CreateFromUint32Array(count, ids, false);
    check(writer, OTF2_DefWriter_WriteMappingTable(writer->definitions, type, map));
    OTF2_IdMap_Free(map);
}

void library_close(struct library_writer *writer)
{
    if (writer->events)
        check(writer, OTF2_Archive_CloseEvtWriter(writer->archive, writer->events));
    if (writer->definitions)
        check(writer, OTF2_Archive_CloseDefWriter(writer->archive, writer->definitions));
    if (writer->archive)
        check(writer, OTF2_Archive_Close(writer->archive));
    const char *ending = writer->events ? "evt" : "def";
    struct path from;
    struct path to;
    path_format(&from, "%s/" ARCHIVE_NAME "/%" PRIu64 ".%s", writer->scratch.text, writer->location,
                ending);
    path_format(&to, "%s/%" PRIu64 ".%s", writer->folder.text, writer->location, ending);
    if (!failed(writer->failure) && rename(from.text, to.text) != 0)
        fail_to(writer->failure, "create", to.text);
    remove_tree(writer->scratch.text);
    OTF2_AttributeList_Delete(writer->list);
    free(writer);
}
