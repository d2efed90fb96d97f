#include "libtrace/convert/archive.h"

#include "config.h"
#include "libtrace/convert/attributes.h"
#include "libtrace/convert/events.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static const char *const state_names[] = {"finished", "killed", "running", "partial"};

struct report_view next_report(struct cursor *reports)
{
    struct report_view view;
    cursor_read(reports, &view.head, sizeof view.head);
    view.counts = *reports;
    cursor_skip(reports, view.head.threads * sizeof(uint64_t));
    view.warnings = *reports;
    for (uint32_t index = 0; index < view.head.warnings; index++)
        cursor_text(reports);
    const unsigned char *pairs = cursor_skip(reports, view.head.description_size);
    view.description = (struct cursor){pairs, pairs ? view.head.description_size : 0, false};
    return view;
}

struct totals {
    int64_t length;
    uint64_t events;
    enum run_state state;
    bool left_out;
};

static void describe(struct tlog_convert_result *result, enum run_state state, uint32_t rank,
                     const char *warning, uint32_t warnings)
{
    const char *lead = "";
    if (state == RUN_KILLED)
        lead = "the job ended before MPI_Finalize";
    else if (state == RUN_RUNNING)
        lead = "the job is still running";
    char more[48] = "";
    if (warnings > 1)
        snprintf(more, sizeof more, " (%u more in the trace)", warnings - 1);
    if (warnings)
        snprintf(result->message, sizeof result->message, "%s%srank %u: %.380s%s", lead,
                 *lead ? "; " : "", rank, warning, more);
    else
        snprintf(result->message, sizeof result->message, "%s", lead);
}

static struct totals add_up(const struct archive *archive, struct tlog_convert_result *result)
{
    struct totals totals = {.state = archive->plan->state};
    struct cursor reports = cursor_over(archive->reports);
    const char *first_warning = "";
    uint32_t first_rank = 0;
    uint32_t warnings = 0;
    bool incomplete = false;
    for (uint32_t rank = 0; rank < archive->plan->ranks; rank++) {
        struct report_view report = next_report(&reports);
        for (uint32_t thread = 0; thread < report.head.threads; thread++) {
            uint64_t count;
            cursor_read(&report.counts, &count, sizeof count);
            totals.events += count;
        }
        if (report.head.last_time > totals.length)
            totals.length = report.head.last_time;
        /* Prefer a warning about lost data to any other. */
        if (report.head.warnings && (!warnings || (report.head.incomplete && !incomplete))) {
            first_warning = cursor_text(&report.warnings);
            first_rank = rank;
        }
        totals.left_out |= report.head.left_out != 0;
        warnings += report.head.warnings;
        incomplete |= report.head.incomplete != 0;
    }
    if (incomplete && totals.state == RUN_FINISHED)
        totals.state = RUN_PARTIAL;
    result->events = totals.events;
    result->complete = totals.state == RUN_FINISHED;
    describe(result, totals.state, first_rank, first_warning, warnings);
    return totals;
}

/* Rank 0 writes them, since a rank without logs may be unable to reach the folder. */
static void write_empty_locations(const struct archive *archive, const char *output,
                                  struct failure *failure)
{
    struct path locations;
    path_format(&locations, "%s/" STAGED_LOCATIONS, output);
    for (uint32_t rank = 0; rank < archive->plan->ranks && !failed(failure); rank++) {
        struct events events;
        if (archive->plan->surveys[rank].threads ||
            !events_open(&events, locations.text, rank, failure))
            continue;
        events_close(&events);
        write_mapping(&(struct bytes){0}, NULL, locations.text, rank, failure);
    }
}

/* No definition may span two chunks. */
static uint64_t definition_chunk_size(const struct archive *archive)
{
    enum { BYTES_PER_MEMBER = 10, SLACK = 4096 };
    size_t largest = archive->largest_mapping;
    size_t locations = 0;
    struct cursor reports = cursor_over(archive->reports);
    for (uint32_t rank = 0; rank < archive->plan->ranks; rank++) {
        uint32_t threads = next_report(&reports).head.threads;
        locations += threads ? threads : 1;
    }
    if (largest < locations * BYTES_PER_MEMBER)
        largest = locations * BYTES_PER_MEMBER;
    const struct table *strings = &archive->definitions->tables[DEFINE_STRING];
    for (uint32_t id = 0; id < strings->count; id++)
        if (largest < strings->entries[id].size)
            largest = strings->entries[id].size;
    return (largest + SLACK) / CHUNK_SIZE * CHUNK_SIZE + CHUNK_SIZE;
}

/* An upper bound on the size of traces.def. */
static uint64_t definitions_size(const struct archive *archive)
{
    enum { PER_DEFINITION = 64, PER_RANK = 1024, PER_MEMBER = 5, PER_REPORT_BYTE = 8 };
    uint64_t size =
        (uint64_t)archive->plan->ranks * PER_RANK + archive->reports->size * PER_REPORT_BYTE;
    struct table groups = {0};
    for (int kind = 0; kind < DEFINITION_KINDS; kind++) {
        const struct table *table = &archive->definitions->tables[kind];
        for (uint32_t id = 0; id < table->count; id++) {
            const char *name = table->entries[id].owned;
            size += PER_DEFINITION + table->entries[id].size + (name ? strlen(name) : 0);
            struct cursor ranges = table_key(table, id);
            uint32_t known = groups.count;
            if (kind != DEFINE_COMM || !cursor_skip(&ranges, sizeof(struct comm_key)) ||
                table_add(&groups, ranges.at, ranges.left) < known)
                continue;
            for (struct tlog_rank_range range; cursor_read(&ranges, &range, sizeof range);)
                size += (uint64_t)range.count * PER_MEMBER;
        }
    }
    table_free(&groups);
    return size;
}

/* Returns an errno if that much cannot be written. Unlike statfs, this sees quotas. */
static int try_room(const char *output, uint64_t size)
{
    struct path path;
    path_format(&path, "%s/" STAGING_FOLDER "/room", output);
    int descriptor = open(path.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    int error = descriptor < 0 ? errno : posix_fallocate(descriptor, 0, (off_t)size);
    if (descriptor >= 0 && close(descriptor) != 0 && !error)
        error = errno;
    unlink(path.text);
    return error == EOPNOTSUPP || error == EINVAL ? 0 : error;
}

/* OTF2 3.0 frees its 4 MiB buffer twice if writing it out fails, so room is checked beforehand. */
static void check_room(const struct archive *archive, const char *output, struct failure *failure)
{
    enum { SURELY_BUFFERED = 3 << 20 };
    uint64_t size = definitions_size(archive);
    int error = size < SURELY_BUFFERED ? 0 : try_room(output, size);
    if (error)
        fail(failure, "cannot write the archive in %s: %s", output, strerror(error));
}

void archive_leave_room(const struct archive *archive, const char *output, struct failure *failure)
{
    enum { BYTES_PER_EVENT = 8, SMALL = 1 << 20, MOST = 256 << 20 };
    struct tlog_convert_result unused;
    uint64_t size = add_up(archive, &unused).events * BYTES_PER_EVENT;
    int error = size < SMALL ? 0 : try_room(output, size < MOST ? size : MOST);
    if (error == EDQUOT || error == ENOSPC)
        fail(failure, "it would leave too little room for the program's own output: %s",
             strerror(error));
}

/* OTF2 has one error handler for the process, and reports some failures only there. */
static _Thread_local OTF2_ErrorCode first_error;

static OTF2_ErrorCode note_error(void *user, const char *file, uint64_t line, const char *function,
                                 OTF2_ErrorCode code, const char *format, va_list arguments)
{
    (void)user, (void)file, (void)line, (void)function, (void)format, (void)arguments;
    if (code > OTF2_SUCCESS && first_error == OTF2_SUCCESS)
        first_error = code;
    return code;
}

static OTF2_FlushType always_flush(void *user, OTF2_FileType type, OTF2_LocationRef location,
                                   void *caller, bool last)
{
    (void)user, (void)type, (void)location, (void)caller, (void)last;
    return OTF2_FLUSH;
}

/* An empty value would remove the property. */
static void set_property(const struct archive *archive, OTF2_Archive *handle, const char *name,
                         const char *value)
{
    uint32_t id = define_string(archive->definitions, value);
    if (*value && !definitions_failed(archive->definitions))
        OTF2_Archive_SetProperty(handle, name,
                                 archive->definitions->tables[DEFINE_STRING].entries[id].key, true);
}

static bool write_anchor(const struct archive *archive, OTF2_Archive *handle,
                         const struct totals *totals)
{
    static const OTF2_FlushCallbacks flush = {always_flush, NULL};
    if (OTF2_Archive_SetFlushCallbacks(handle, &flush, NULL) != OTF2_SUCCESS ||
        OTF2_Archive_SetSerialCollectiveCallbacks(handle) != OTF2_SUCCESS)
        return false;
    const struct survey *first = archive->plan->surveys;
    while (!first->has_file && first + 1 < archive->plan->surveys + archive->plan->ranks)
        first++;
    OTF2_Archive_SetCreator(handle, "tlog " PACKAGE_VERSION);
    OTF2_Archive_SetProperty(handle, ARCHIVE_PROPERTY_FORMAT, ARCHIVE_FORMAT, true);
    OTF2_Archive_SetProperty(handle, ARCHIVE_PROPERTY_STATE, state_names[totals->state], true);
    OTF2_Archive_SetBoolProperty(handle, ARCHIVE_PROPERTY_HOLDS_ALL_LOGS, !totals->left_out, true);
    set_property(archive, handle, ARCHIVE_PROPERTY_PROGRAM, first->file.program);
    set_property(archive, handle, ARCHIVE_PROPERTY_MPI, first->file.mpi_library);
    OTF2_GlobalDefWriter *writer = OTF2_Archive_GetGlobalDefWriter(handle);
    return writer && write_global_definitions(archive, writer, totals->length);
}

bool archive_finish(const struct archive *archive, struct staging *staging,
                    struct tlog_convert_result *result, struct failure *failure)
{
    struct totals totals = add_up(archive, result);
    write_empty_locations(archive, staging->output, failure);
    check_room(archive, staging->output, failure);
    uint64_t chunk_size = definition_chunk_size(archive);
    if (chunk_size > LARGEST_CHUNK_SIZE)
        fail(failure, "the run has more ranks, communicators or names than OTF2 can hold");
    if (failed(failure))
        return false;

    struct path folder;
    path_format(&folder, "%s/" STAGING_FOLDER, staging->output);
    first_error = OTF2_SUCCESS;
    OTF2_ErrorCallback former = OTF2_Error_RegisterCallback(note_error, NULL);
    OTF2_Archive *handle =
        OTF2_Archive_Open(folder.text, ARCHIVE_NAME, OTF2_FILEMODE_WRITE, CHUNK_SIZE, chunk_size,
                          OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    bool written = handle && write_anchor(archive, handle, &totals);
    if (handle && OTF2_Archive_Close(handle) != OTF2_SUCCESS)
        written = false;
    OTF2_Error_RegisterCallback(former, NULL);

    if (first_error != OTF2_SUCCESS)
        return fail(failure, "cannot write the archive in %s: %s", staging->output,
                    OTF2_Error_GetDescription(first_error));
    return written ? staging_publish(staging, failure) : fail_for_memory(failure);
}

enum coverage archive_coverage(const char *folder)
{
    struct path anchor;
    bool is_stated = false, holds = false;
    if (access(path_format(&anchor, "%s/" ANCHOR_FILE, folder), R_OK) != 0)
        return NOT_STATED;
    OTF2_ErrorCallback former = OTF2_Error_RegisterCallback(note_error, NULL);
    OTF2_Reader *reader = OTF2_Reader_Open(anchor.text);
    if (reader) {
        is_stated = OTF2_Reader_GetBoolProperty(reader, ARCHIVE_PROPERTY_HOLDS_ALL_LOGS, &holds) ==
                    OTF2_SUCCESS;
        OTF2_Reader_Close(reader);
    }
    OTF2_Error_RegisterCallback(former, NULL);
    return !is_stated ? NOT_STATED : holds ? HOLDS_ALL : LACKS_SOME;
}
