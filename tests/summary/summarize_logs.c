/* summarize_logs FROM TO: writes the raw logs in FROM as a summary in TO, through the recorder's
 * own writer. So a summary and a trace of the very same records can be compared. */
#include "libtrace/format/summary/channels.h"
#include "libtrace/format/summary/log.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "summarize_logs: %s\n", what);
        exit(1);
    }
}

static bool write_at(void *file, const void *data, size_t size, uint64_t offset)
{
    offset += sizeof(struct tlog_log_header);
    return pwrite(*(int *)file, data, size, (off_t)offset) == (ssize_t)size;
}

static bool may_grow(void *file, uint64_t bytes)
{
    (void)file, (void)bytes;
    return true;
}

static int create(const char *path, const void *header, size_t size)
{
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL, 0666);
    require(file >= 0 && write(file, header, size) == (ssize_t)size, path);
    return file;
}

static void flush(struct tlog_summary_writer *writer, const struct tlog_record *ring, size_t count)
{
    require(writer->halves ? tlog_summary_add(writer, ring, (uint32_t)count)
                           : tlog_summary_begin(writer, ring, (uint32_t)count, 0, 1),
            "cannot write");
}

static void require_same_request(const struct tlog_fold *whole, const struct tlog_fold_request *one,
                                 const struct tlog_fold_request *other)
{
    require(one->is_active == other->is_active, "a request is active in only one");
    if (!one->is_active)
        return;
    require(one->id == other->id && one->tag == other->tag && one->slot.row == other->slot.row &&
                memcmp(&one->slot.shape, &other->slot.shape, sizeof one->slot.shape) == 0,
            "a request differs");
    struct tlog_channel_key keys[2];
    tlog_fold_keys(&one->slot.shape, one->tag, keys);
    for (int side = 0; side < 2 && !(whole->head.flags & TLOG_LOST_CHANNELS); side++)
        require(!one->slot.has_comm || !keys[side].comm || one->places[side] == other->places[side],
                "a request's place differs");
}

/* Single records are never folded by loops or tallies. A reader may fold the records again, so the
 * totals alone would not show all mistakes of those. */
static void require_same(const struct tlog_fold *whole, const struct tlog_fold *singly)
{
#define SAME(field)                                                                                \
    require(memcmp(&whole->field, &singly->field, sizeof whole->field) == 0,                       \
            "whole rings and single records give other " #field)
    SAME(head.spent);
    SAME(head.bytes);
    SAME(head.sizes);
    SAME(head.requests);
    SAME(head.events);
    SAME(marks);
    SAME(pairs);
    SAME(rows);
    for (size_t index = 0; index < TLOG_RECENT_REQUESTS; index++)
        require_same_request(whole, &whole->recent[index], &singly->recent[index]);
    for (size_t index = 0; index < TLOG_FOLD_CHANNELS; index++)
        require(whole->channels[index].used % TLOG_CHANNEL_STAYS < TLOG_CHANNEL_HELD,
                "a tally still holds a channel");
    for (size_t index = 0; index < TLOG_FOLD_CHANNELS && !(whole->head.flags & TLOG_LOST_CHANNELS);
         index++) {
        const struct tlog_fold_channel *one = &singly->channels[index];
        const struct tlog_fold_channel *other = tlog_fold_find_channel(whole, one->key);
        require(!one->key.comm || (other && other->count == one->count),
                "a channel's count differs");
    }
}

/* Folds the records both ways once more, as if the thread had moved to cores with earlier clocks.
 */
static void check_steps_back(struct tlog_fold *whole, struct tlog_fold *singly,
                             struct tlog_record *ring, size_t count)
{
    enum { EVERY = 5003, TICKS = 100000 };
    for (size_t at = 0; at < count; at += tlog_record_length(&ring[at])) {
        if (at % EVERY == EVERY - 1 && ring[at].kind <= TLOG_RECORD_LEAVE)
            ring[at].time -= TICKS;
        tlog_fold_records(singly, &ring[at], tlog_record_length(&ring[at]));
    }
    tlog_fold_records(whole, ring, count);
    require_same(whole, singly);
}

static void summarize(const char *from, const char *to, const struct tlog_rank_file *facts,
                      uint32_t number)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" TLOG_LOG_STEM ".log", to,
             TLOG_LOG_STEM_OF(facts->rank, number));
    struct tlog_log_header header = {
        .version = TLOG_FORMAT_VERSION, .rank = facts->rank, .thread = number};
    memcpy(header.magic, TLOG_LOG_MAGIC, sizeof header.magic);
    int file = create(path, &header, sizeof header);
    struct tlog_summary_writer writer;
    require(tlog_summary_writer_open(&writer, number, TLOG_BLOCK_RECORDS,
                                     (struct tlog_summary_output){&file, write_at, may_grow}),
            "no memory");
    writer.fold->head.clock = tlog_fold_clock_of(
        &facts->costs, 1000 * (double)(facts->last_pair.ticks - facts->first_pair.ticks) /
                           (double)(facts->last_pair.nanoseconds - facts->first_pair.nanoseconds));

    struct tlog_fold *singly = tlog_fold_new(), *stepping[] = {tlog_fold_new(), tlog_fold_new()};
    require(singly && stepping[0] && stepping[1], "no memory");
    singly->head.clock = stepping[0]->head.clock = stepping[1]->head.clock =
        writer.fold->head.clock;

    _Alignas(16) static struct tlog_record ring[TLOG_BLOCK_RECORDS];
    size_t count = 0;
    struct tlog_log log;
    tlog_log_open(&log, from, facts->rank, number, TLOG_WHOLE_LOG);
    for (const struct tlog_record *record; (record = tlog_log_next(&log));) {
        size_t length = tlog_record_length(record);
        if (count + length > TLOG_BLOCK_RECORDS || record->kind == TLOG_RECORD_CLOSE) {
            flush(&writer, ring, count);
            require_same(writer.fold, singly);
            check_steps_back(stepping[0], stepping[1], ring, count);
            count = 0;
        }
        memcpy(&ring[count], record, length * sizeof *record);
        count += length;
        tlog_fold_records(singly, record, length);
    }
    flush(&writer, ring, count);
    require(!log.problem.text[0], log.problem.text);
    require_same(writer.fold, singly);
    free(singly);
    free(stepping[0]);
    free(stepping[1]);
    tlog_log_close(&log);
    tlog_summary_writer_free(&writer);
    close(file);
}

int main(int argc, char **argv)
{
    require(argc == 3, "usage: summarize_logs FROM TO");
    struct tlog_rank_file facts = {.world_size = 1};
    for (uint32_t rank = 0; rank < facts.world_size; rank++) {
        struct tlog_problem problem;
        require(tlog_read_rank_file(argv[1], rank, &facts, &problem), problem.text);
        facts.may_summarize = 1;
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%u.rank", argv[2], rank);
        close(create(path, &facts, sizeof facts));
        const uint32_t kinds[] = {0, TLOG_SAMPLE_LOG, TLOG_SAMPLE_LOG | TLOG_OTHER_THREAD};
        for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++)
            for (uint32_t number = kinds[kind]; tlog_log_exists(argv[1], rank, number); number++)
                summarize(argv[1], argv[2], &facts, number);
    }
    return 0;
}
