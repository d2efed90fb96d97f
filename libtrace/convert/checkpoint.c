#include "libtrace/convert/checkpoint.h"

#include "config.h"
#include "libtrace/convert/location.h"
#include "libtrace/convert/samples.h"
#include "libtrace/format/raw_file.h"
#include "libtrace/format/signature.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FILE_VERSION = 3 };
/* A log that defines its call paths again and again would fill the memory. */
enum { MOST_KEPT_DEFINITIONS = 8 << 20 };
/* Durations stored inside events, such as those of polls, are not rescaled with the clock. */
#define LARGEST_CHANGE_OF_RATE 1e-4
#define LARGEST_SHIFT 1e9

/* In several lanes, since each step waits for the one before it. */
static uint64_t hash_words(uint64_t hash, const unsigned char *data, size_t size)
{
    enum { LANES = 4 };
    uint64_t lanes[LANES] = {0};
    size_t whole = size - size % sizeof lanes;
    for (const uint8_t *at = data; at < data + whole;) {
#pragma GCC unroll 4
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] = tlog_mix(lanes[lane], take_fixed(&at));
    }
    for (size_t lane = 0; lane < LANES; lane++)
        hash = tlog_mix(hash, lanes[lane]);
    return tlog_mix_bytes(hash, data + whole, size - whole);
}

/* Goes on hashing an event file, by whole chunks. Returns false if it is shorter. */
static bool hash_events(const struct rank_job *job, uint32_t thread, uint64_t from, uint64_t to,
                        uint64_t *hash)
{
    struct path path;
    path_format(&path, "%s/%" PRIu64 ".evt", job->locations, location_id(job->rank, thread));
    int descriptor = open(path.text, O_RDONLY | O_CLOEXEC);
    unsigned char *chunk = malloc(CHUNK_SIZE);
    for (; chunk && from < to && tlog_read_at(descriptor, chunk, CHUNK_SIZE, from) == CHUNK_SIZE;
         from += CHUNK_SIZE)
        *hash = hash_words(*hash, chunk, CHUNK_SIZE);
    free(chunk);
    if (descriptor >= 0)
        close(descriptor);
    return from == to;
}

uint64_t checkpoint_identity(const struct tlog_rank_file *file)
{
    const uint64_t facts[] = {FILE_VERSION,
                              file->rank,
                              file->world_size,
                              file->first_pair.ticks,
                              file->realtime_ns,
                              file->costs.between_calls,
                              sizeof(struct location),
                              sizeof(struct thread_mark)};
    return tlog_mix_bytes(tlog_mix_bytes(0, facts, sizeof facts), PACKAGE_VERSION,
                          sizeof PACKAGE_VERSION);
}

static void add_part(struct bytes *to, const void *data, size_t size)
{
    bytes_add(to, &size, sizeof size);
    bytes_add(to, data, size);
}

static struct cursor next_part(struct cursor *from)
{
    size_t size = 0;
    cursor_read(from, &size, sizeof size);
    const unsigned char *data = cursor_skip(from, size);
    return (struct cursor){data, data ? size : 0, false};
}

static void read_part(struct cursor *from, struct bytes *to)
{
    struct cursor part = next_part(from);
    bytes_add(to, part.at, part.left);
}

static void add_keys(struct bytes *to, const struct table *table)
{
    bytes_add_u32(to, table->count);
    for (uint32_t id = 0; id < table->count; id++)
        add_part(to, table->entries[id].key, table->entries[id].size);
}

static void read_keys(struct cursor *from, struct table *table)
{
    for (uint32_t count = cursor_u32(from); count > 0; count--) {
        struct cursor key = next_part(from);
        table_add(table, key.at, key.left);
    }
}

static struct tally take_tally(struct process *process)
{
    struct tally tally = {process->counts, process->without_comm, process->unpaired_ends,
                          process->too_deep};
    process->counts = (struct call_counts){0};
    process->without_comm = process->unpaired_ends = process->too_deep = 0;
    return tally;
}

static void add_tally(struct process *process, struct tally tally)
{
    process->counts.calls += tally.counts.calls;
    process->counts.first += tally.counts.first;
    process->counts.slow += tally.counts.slow;
    process->counts.requests += tally.counts.requests;
    process->counts.own_work += tally.counts.own_work;
    process->without_comm += tally.without_comm;
    process->unpaired_ends += tally.unpaired_ends;
    process->too_deep += tally.too_deep;
}

/* A thread's state has three parts. Its tables of modules, paths, names and communicators are made
 * anew from the records that defined them. Its plain data is copied. The communicators that the
 * plain data points to are found by their former addresses. */

void checkpoint_keep(struct location *location, const struct tlog_record *definition)
{
    size_t records = 1 + (definition->arg + sizeof *definition - 1) / sizeof *definition;
    if (definition->kind != TLOG_RECORD_SHAPE &&
        location->kept_definitions.size <= MOST_KEPT_DEFINITIONS)
        bytes_add(&location->kept_definitions, definition, records * sizeof *definition);
}

static void read_kept_definitions(struct location *location)
{
    const struct tlog_record *records = (const void *)location->kept_definitions.data;
    for (size_t at = 0; at < location->kept_definitions.size / sizeof *records;
         at += 1 + (records[at].arg + sizeof *records - 1) / sizeof *records)
        read_definition(location, &records[at]);
}

static void add_comms(struct bytes *to, const struct table *comms)
{
    bytes_add_u32(to, comms->count);
    for (uint32_t id = 0; id < comms->count; id++) {
        const struct comm *comm = comms->entries[id].owned;
        bytes_add(to, &comms->entries[id].owned, sizeof(void *));
        bytes_add(to, comms->entries[id].key, sizeof(uint32_t));
        bytes_add_u32(to, comm->busy_targets);
        add_part(to, comm->transfers, comm->busy_targets ? comm->peers * sizeof(uint64_t) : 0);
    }
}

static void read_comms(struct cursor *from, struct comms *comms, struct table *by_former_address)
{
    for (uint32_t count = cursor_u32(from); count > 0; count--) {
        uint32_t id =
            table_add(by_former_address, cursor_skip(from, sizeof(void *)), sizeof(void *));
        struct comm *comm = comms_find(comms, cursor_u32(from));
        uint32_t busy_targets = cursor_u32(from);
        struct bytes transfers = {0};
        read_part(from, &transfers);
        by_former_address->failed |= transfers.failed;
        if (id != NO_ID)
            by_former_address->entries[id].owned = comm;
        if (comm && transfers.size && !comm->transfers) {
            comm->transfers = (uint64_t *)transfers.data;
            comm->busy_targets = busy_targets;
        } else {
            bytes_free(&transfers);
        }
    }
}

static void relink(struct operation *operation, const struct table *by_former_address)
{
    uint32_t id = table_find(by_former_address, &operation->comm, sizeof(void *));
    operation->comm = id == NO_ID ? NULL : by_former_address->entries[id].owned;
}

static void relink_all(struct location *location, const struct table *comms)
{
    relink(&location->call.operation, comms);
    struct action *held = (struct action *)location->call.actions.data;
    for (size_t index = 0; index < location->call.actions.size / sizeof *held; index++)
        relink(&held[index].operation, comms);
    for (uint32_t index = 0; index < location->run_count; index++)
        relink(&location->runs[index].operation, comms);
    for (size_t index = 0; index < TLOG_RECENT_REQUESTS; index++)
        relink(&location->starts[index].operation, comms);
    for (uint32_t index = 0; index < location->used_slots; index++)
        if (location->shapes[index].state == SLOT_RESOLVED)
            relink(&location->shapes[index].operation, comms);
}

static void add_state(struct bytes *to, const struct location *location)
{
    const struct call *call = &location->call;
    add_part(to, location->kept_definitions.data, location->kept_definitions.size);
    add_keys(to, &location->callers);
    add_part(to, call,
             (size_t)((const char *)&location->shapes[location->used_slots] - (const char *)call));
    add_part(to, call->actions.data, call->actions.size);
    add_part(to, call->awaited.data, call->awaited.size);
    add_part(to, call->own_work.data, call->own_work.size);
    add_comms(to, &location->process->comms.by_index);
}

static void read_state(struct cursor from, struct location *location)
{
    struct call *call = &location->call;
    read_part(&from, &location->kept_definitions);
    read_kept_definitions(location);
    read_keys(&from, &location->callers);
    struct cursor plain = next_part(&from);
    cursor_read(&plain, (char *)location + offsetof(struct location, call), plain.left);
    call->actions = call->awaited = call->own_work = (struct bytes){0};
    read_part(&from, &call->actions);
    read_part(&from, &call->awaited);
    read_part(&from, &call->own_work);
    struct table comms = {0};
    read_comms(&from, &location->process->comms, &comms);
    relink_all(location, &comms);
    if (comms.failed || location->kept_definitions.failed)
        fail_for_memory(location->process->failure);
    table_free(&comms);
}

void checkpoint_resume(struct location *location)
{
    struct process *process = location->process;
    const struct thread_checkpoint *own = &process->checkpoint->threads[location->thread];
    process->checkpoint->other_threads = take_tally(process);
    if (own->mark.position == 0)
        return;
    read_state(cursor_over(&own->state), location);
    add_tally(process, own->mark.tally);
    if (process->transfers < own->mark.transfers)
        process->transfers = own->mark.transfers;
    if (tlog_log_skip_blocks(&location->log, own->mark.position) != own->mark.position)
        tlog_log_reject(&location->log, "it has changed while it was read");
    samples_skip(location->events.samples, own->mark.samples, own->mark.core_readings);
}

void checkpoint_advance(struct location *location)
{
    struct process *process = location->process;
    struct thread_checkpoint *own = &process->checkpoint->threads[location->thread];
    struct thread_mark mark = {.position = tlog_log_tell(&location->log),
                               .events_hash = own->mark.events_hash,
                               .transfers = process->transfers};
    if (mark.position <= own->mark.position || failed(process->failure) ||
        process->comms.by_index.failed || location->kept_definitions.failed ||
        location->kept_definitions.size > MOST_KEPT_DEFINITIONS)
        return;
    mark.events = events_mark(&location->events);
    if (!hash_events(process->job, location->thread, own->mark.events.size, mark.events.size,
                     &mark.events_hash))
        return;
    samples_count(location->events.samples, &mark.samples, &mark.core_readings);
    mark.tally = take_tally(process);
    add_tally(process, mark.tally);
    own->mark = mark;
    own->state.size = 0;
    add_state(&own->state, location);
    process->checkpoint->has_advanced = true;
}

void checkpoint_end_thread(struct location *location)
{
    add_tally(location->process, location->process->checkpoint->other_threads);
    bytes_free(&location->kept_definitions);
}

/* The file holds the time scale, how the binaries were found, the threads, what they share, and a
 * checksum. */

static const char *file_of(const struct rank_job *job, struct path *path)
{
    return path_format(path, "%s/%u.checkpoint", job->locations, job->rank);
}

static uint64_t checksum_of(const struct rank_job *job, const struct bytes *file, size_t size)
{
    return hash_words(checkpoint_identity(&job->survey->file), file->data, size);
}

/* Returns its content without the checksum, or nothing. */
static struct cursor read_file(const struct rank_job *job, struct bytes *file)
{
    struct path path;
    struct stat status;
    int descriptor = open(file_of(job, &path), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return (struct cursor){0};
    bool is_read = fstat(descriptor, &status) == 0 && status.st_size > (off_t)sizeof(uint64_t) &&
                   bytes_extend(file, (size_t)status.st_size) &&
                   tlog_read_at(descriptor, file->data, file->size, 0) == file->size;
    close(descriptor);
    if (!is_read)
        return (struct cursor){0};
    size_t size = file->size - sizeof(uint64_t);
    const uint8_t *checksum = file->data + size;
    return (struct cursor){file->data,
                           take_fixed(&checksum) == checksum_of(job, file, size) ? size : 0, false};
}

static bool still_holds(const struct rank_job *job, uint32_t thread, const struct thread_mark *mark)
{
    if (mark->position == 0)
        return true;
    struct tlog_log log;
    tlog_log_open(&log, job->raw, job->rank, thread, job->sizes[thread]);
    bool has_records =
        !log.problem.text[0] && tlog_log_skip_blocks(&log, mark->position) == mark->position;
    tlog_log_close(&log);
    uint64_t hash = 0;
    return has_records && hash_events(job, thread, 0, mark->events.size, &hash) &&
           hash == mark->events_hash;
}

static bool read_threads(struct cursor *from, const struct rank_job *job,
                         struct thread_checkpoint *threads)
{
    uint32_t count = cursor_u32(from);
    bool holds = count <= job->survey->threads;
    for (uint32_t thread = 0; holds && thread < count; thread++) {
        cursor_read(from, &threads[thread].mark, sizeof threads->mark);
        read_part(from, &threads[thread].state);
        holds = !threads[thread].state.failed && still_holds(job, thread, &threads[thread].mark);
    }
    return holds;
}

static void free_threads(struct thread_checkpoint *threads, uint32_t count)
{
    for (uint32_t thread = 0; thread < count; thread++) {
        bytes_free(&threads[thread].state);
        threads[thread] = (struct thread_checkpoint){0};
    }
}

/* The longer a job has run, the better its clocks are known. New events keep to the old scale all
 * the same, and clock offsets lead from that to the present one. */
static void keep_scale(struct checkpoint *checkpoint, const struct clock_map *old, double stretch,
                       double shift)
{
    struct rank_plan *plan = &checkpoint->plan;
    plan->clock.ticks = old->ticks;
    plan->clock.time = old->time;
    plan->clock.rate = old->rate;
    plan->end = llround(((double)plan->end - shift) / stretch);
    int64_t last = plan->end > 0 ? plan->end : 1;
    *checkpoint->job.offsets = (struct clock_offsets){
        llround(shift), (uint64_t)last, llround(shift + (stretch - 1) * (double)last)};
}

static void read_shared(struct cursor *from, struct process *process)
{
    struct bytes mapping = {0}; /* which changes no id, as there are none yet */
    definitions_merge(&process->definitions, from, &mapping);
    if (mapping.failed)
        fail_for_memory(process->failure);
    bytes_free(&mapping);
    read_keys(from, &process->members);
    for (size_t event = 0; event < CLASSIC_EVENTS; event++) {
        process->classic[event].region = cursor_u32(from);
        process->classic[event].string = cursor_u32(from);
    }
}

static void add_shared(struct bytes *to, const struct process *process)
{
    definitions_pack(&process->definitions, to);
    add_keys(to, &process->members);
    for (size_t event = 0; event < CLASSIC_EVENTS; event++) {
        bytes_add_u32(to, process->classic[event].region);
        bytes_add_u32(to, process->classic[event].string);
    }
}

void checkpoint_load(struct checkpoint *checkpoint, struct process *process)
{
    const struct rank_job *job = process->job;
    if (!job->offsets)
        return;
    *checkpoint =
        (struct checkpoint){.threads = calloc(job->survey->threads, sizeof *checkpoint->threads),
                            .job = *job,
                            .plan = *job->plan};
    if (!checkpoint->threads)
        return;
    checkpoint->job.plan = &checkpoint->plan;
    process->checkpoint = checkpoint;
    process->job = &checkpoint->job;

    struct bytes file = {0};
    struct cursor from = read_file(job, &file);
    struct clock_map old;
    if (cursor_read(&from, &old, sizeof old)) {
        double stretch = job->plan->clock.rate / old.rate;
        double shift = clock_time(&job->plan->clock, old.ticks) - old.time * stretch;
        if (fabs(stretch - 1) < LARGEST_CHANGE_OF_RATE && fabs(shift) < LARGEST_SHIFT &&
            symbols_lookups_hold(job->symbols, &from) &&
            read_threads(&from, job, checkpoint->threads)) {
            keep_scale(checkpoint, &old, stretch, shift);
            read_shared(&from, process);
        } else {
            free_threads(checkpoint->threads, job->survey->threads);
        }
    }
    bytes_free(&file);
}

/* A failed write is harmless: the checksum will be wrong, and the next conversion starts over. */
static void write_file(const struct process *process)
{
    const struct rank_job *job = process->job;
    struct bytes file = {0};
    bytes_add(&file, &job->plan->clock, sizeof job->plan->clock);
    symbols_pack_lookups(job->symbols, &file);
    bytes_add_u32(&file, job->survey->threads);
    for (uint32_t thread = 0; thread < job->survey->threads; thread++) {
        const struct thread_checkpoint *own = &process->checkpoint->threads[thread];
        bytes_add(&file, &own->mark, sizeof own->mark);
        add_part(&file, own->state.data, own->state.size);
        file.failed |= own->state.failed;
    }
    add_shared(&file, process);
    uint64_t checksum = checksum_of(job, &file, file.size);
    bytes_add(&file, &checksum, sizeof checksum);
    struct path path;
    int descriptor = open(file_of(job, &path), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (descriptor >= 0 && !file.failed)
        write_all(descriptor, file.data, file.size);
    if (descriptor >= 0)
        close(descriptor);
    bytes_free(&file);
}

void checkpoint_store(struct process *process)
{
    struct checkpoint *checkpoint = process->checkpoint;
    if (!checkpoint)
        return;
    if (checkpoint->has_advanced && !failed(process->failure) &&
        !definitions_failed(&process->definitions) && !process->members.failed)
        write_file(process);
    free_threads(checkpoint->threads, process->job->survey->threads);
    free(checkpoint->threads);
    process->checkpoint = NULL;
    const struct clock_offsets *offsets = process->job->offsets;
    if (offsets->last_time && process->last_time > 0)
        process->last_time += offsets->at_last;
}
