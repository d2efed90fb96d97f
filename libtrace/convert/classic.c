/* Writes trace.log. Rank 0 asks one rank after another for its events, which come in pieces. */
#include "libtrace/convert/classic_events.h"
#include "libtrace/convert/tree.h"

#include <endian.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BLOCK_SIZE = 1024, PIECE_SIZE = 256 * BLOCK_SIZE, MOST_RANKS = 1 << 16, LAST_THREAD = 255 };
#define NEVER (2 * LATEST_TIME)

/* Big-endian. */
struct classic_record {
    uint16_t rank;
    uint8_t event;
    uint8_t thread;
    uint32_t argument;
    uint64_t seconds; /* the bits of a double */
};

struct source {
    struct tlog_log log;
    const struct tlog_record *next; /* classic, or NULL */
};

/* The classic events of a rank's threads, in the order of time. */
struct stream {
    struct source *sources;
    uint32_t threads;
    uint16_t rank;
    struct clock_map clock;
    double zero;
    double latest;
};

static void step(struct source *source)
{
    do
        source->next = tlog_log_next(&source->log);
    while (source->next && source->next->kind != TLOG_RECORD_CLASSIC);
}

static void open_source(struct source *source, const char *raw, uint32_t rank, uint32_t thread)
{
    tlog_log_open(&source->log, raw, rank, thread, TLOG_WHOLE_LOG);
    step(source);
}

/* The rank's first start event, or failing that its first event. */
static double find_start(const struct stream *stream, const char *raw, bool *is_start)
{
    double first = NEVER;
    double start = NEVER;
    for (uint32_t thread = 0; thread < stream->threads; thread++) {
        struct source source;
        for (open_source(&source, raw, stream->rank, thread); source.next; step(&source)) {
            double time = clock_time(&stream->clock, source.next->time);
            first = time < first ? time : first;
            if (source.next->slot == CLASSIC_START && time < start)
                start = time;
            if (time >= start)
                break;
        }
        tlog_log_close(&source.log);
    }
    *is_start = start < NEVER;
    return *is_start ? start : first;
}

static double agree_on_zero(const struct tree *tree, const struct stream *stream, const char *raw)
{
    bool is_start;
    double own[2] = {NEVER, find_start(stream, raw, &is_start)};
    if (is_start)
        own[0] = own[1];
    struct bytes all = {0};
    bytes_add(&all, own, sizeof own);
    tree_gather(tree, &all);
    struct cursor cursor = cursor_over(&all);
    for (double other[2]; cursor_read(&cursor, other, sizeof other);)
        for (int index = 0; index < 2; index++)
            own[index] = other[index] < own[index] ? other[index] : own[index];
    bytes_free(&all);
    return own[0] < NEVER ? own[0] : own[1];
}

static bool next_record(struct stream *stream, struct classic_record *record)
{
    struct source *earliest = NULL;
    for (uint32_t thread = 0; thread < stream->threads; thread++) {
        struct source *source = &stream->sources[thread];
        if (source->next && (!earliest || source->next->time < earliest->next->time))
            earliest = source;
    }
    if (!earliest)
        return false;
    double time = clock_time(&stream->clock, earliest->next->time) - stream->zero;
    stream->latest = time > stream->latest ? time : stream->latest;
    double seconds = stream->latest / 1e9;
    uint64_t bits;
    memcpy(&bits, &seconds, sizeof bits);
    size_t thread = (size_t)(earliest - stream->sources);
    *record = (struct classic_record){htobe16(stream->rank), (uint8_t)earliest->next->slot,
                                      thread < LAST_THREAD ? (uint8_t)thread : LAST_THREAD,
                                      htobe32(earliest->next->arg), htobe64(bits)};
    step(earliest);
    return true;
}

/* Returns whole blocks of trace.log, and an empty piece at the end. */
static void next_piece(struct stream *stream, struct bytes *piece)
{
    struct classic_record record;
    piece->size = 0;
    while (piece->size < PIECE_SIZE && !piece->failed && next_record(stream, &record))
        bytes_add(piece, &record, sizeof record);
    while (piece->size % BLOCK_SIZE && !piece->failed)
        bytes_add(piece, &(struct classic_record){0}, sizeof record);
}

/* Each request gets one answer, so that no rank floods rank 0. The kind of request is encoded in
 * the message's size, which the receiver learns even if it is out of memory. */
enum request { REQUEST_PIECE = 1, REQUEST_STOP = 2 };

static void ask(const struct tree *tree, int rank, enum request request)
{
    tree->ranks->send(rank, (char[REQUEST_STOP]){0}, request);
}

static void serve(const struct tree *tree, struct stream *stream)
{
    struct bytes piece = {0};
    for (;;) {
        size_t request = 0;
        free(tree->ranks->receive(0, &request));
        if (request != REQUEST_PIECE)
            break;
        next_piece(stream, &piece);
        tree_send(tree, 0, &piece);
    }
    bytes_free(&piece);
}

static uint64_t count_events(const struct bytes *piece)
{
    uint64_t count = 0;
    for (size_t at = 0; at < piece->size; at += sizeof(struct classic_record))
        count += piece->data[at + offsetof(struct classic_record, event)] != 0;
    return count;
}

static bool fetch(const struct tree *tree, struct stream *own, int rank, struct bytes *piece)
{
    if (failed(tree->failure))
        return false;
    if (rank == 0) {
        next_piece(own, piece);
    } else {
        ask(tree, rank, REQUEST_PIECE);
        bytes_free(piece);
        *piece = tree_receive(tree, rank);
    }
    return piece->failed ? fail_for_memory(tree->failure) : piece->size > 0;
}

static uint64_t collect(const struct tree *tree, struct stream *stream, const char *path)
{
    struct path partial;
    path_format(&partial, "%s.%d.part", path, (int)getpid());
    int descriptor = open(partial.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (descriptor < 0)
        fail_to(tree->failure, "create", path);

    uint64_t events = 0;
    struct bytes piece = {0};
    for (int rank = 0; rank < tree->ranks->size; rank++) {
        while (fetch(tree, stream, rank, &piece)) {
            events += count_events(&piece);
            if (!write_all(descriptor, piece.data, piece.size))
                fail_to(tree->failure, "write", path);
        }
        if (rank > 0)
            ask(tree, rank, REQUEST_STOP);
    }
    bytes_free(&piece);
    if (descriptor >= 0 && close(descriptor) != 0)
        fail_to(tree->failure, "write", path);
    if (!failed(tree->failure) && rename(partial.text, path) != 0)
        fail_to(tree->failure, "create", path);
    if (failed(tree->failure))
        unlink(partial.text);
    return events;
}

/* Tells rank 0 of the first rank that lost events. */
static void report_losses(const struct tree *tree, const struct stream *stream,
                          const struct survey *survey, struct tlog_convert_result *result)
{
    const char *loss = survey->file.stop_reason ? "recording stopped early" : "";
    if (!survey->has_file || !survey->threads)
        loss = "it left no log";
    for (uint32_t thread = 0; thread < stream->threads && !*loss; thread++)
        loss = stream->sources[thread].log.problem.text;
    struct path text;
    struct bytes losses = {0};
    if (*loss)
        bytes_add_text(&losses, path_format(&text, "rank %d: %s", tree->ranks->rank, loss));
    tree_gather(tree, &losses);
    struct cursor cursor = cursor_over(&losses);
    snprintf(result->message, sizeof result->message, "%s", cursor_text(&cursor));
    result->complete = !result->message[0];
    bytes_free(&losses);
}

bool tlog_convert_classic(const char *folder, const char *path, const struct tlog_ranks *ranks,
                          struct tlog_convert_result *result)
{
    memset(result, 0, sizeof *result);
    sigset_t signals = hold_file_size_signal();
    struct failure failure = {""};
    if (ranks->size > MOST_RANKS)
        fail(&failure, "%s cannot hold more than %d ranks", path, MOST_RANKS);
    struct tree tree = tree_of(ranks, &failure);
    struct path raw;
    struct shared_plan plan;
    gather_surveys(&tree, path_format(&raw, "%s/" TLOG_RAW_FOLDER, folder), &plan);
    scatter_plan(&tree, &plan);

    struct stream stream = {.sources = calloc(plan.survey.threads + 1, sizeof *stream.sources),
                            .rank = (uint16_t)ranks->rank,
                            .clock = plan.own.clock,
                            .latest = -NEVER};
    if (!stream.sources)
        fail_for_memory(&failure);
    else if (!failed(&failure))
        stream.threads = plan.survey.threads;
    stream.zero = agree_on_zero(&tree, &stream, raw.text);
    tree_broadcast(&tree, &stream.zero, sizeof stream.zero);

    for (uint32_t thread = 0; thread < stream.threads; thread++)
        open_source(&stream.sources[thread], raw.text, stream.rank, thread);
    if (ranks->rank == 0)
        result->events = collect(&tree, &stream, path);
    else
        serve(&tree, &stream);
    report_losses(&tree, &stream, &plan.survey, result);
    bool written = tree_conclude(&tree, result);

    for (uint32_t thread = 0; thread < stream.threads; thread++)
        tlog_log_close(&stream.sources[thread].log);
    free(stream.sources);
    shared_plan_free(&plan);
    release_file_size_signal(&signals);
    return written;
}
