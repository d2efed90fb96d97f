#include "tests/format/raw_writer.h"

#include "libtrace/format/blocks.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define RECORD sizeof(struct tlog_record)
enum { MOST_RECORDS = 1 << 20, ALLOCATED_AHEAD = 4096 };

static char folder[PATH_MAX];
static char former_folder[PATH_MAX];
static struct tlog_record records[MOST_RECORDS];
static size_t count;
static uint64_t last_time;
size_t records_in_a_block = TLOG_BLOCK_RECORDS;

static void require(bool condition, const char *what)
{
    if (!condition) {
        perror(what);
        abort();
    }
}

void folder_setup(void)
{
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/tlog tést XXXXXX", parent ? parent : "/tmp");
    require(getcwd(former_folder, sizeof former_folder) && mkdtemp(folder) && chdir(folder) == 0 &&
                mkdir(TLOG_RAW_FOLDER, 0777) == 0,
            folder);
    count = 0;
    records_in_a_block = TLOG_BLOCK_RECORDS;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void folder_teardown(void)
{
    require(chdir(former_folder) == 0 && nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0,
            folder);
}

static void write_parts(const char *path, const void *head, size_t head_size, const void *body,
                        size_t body_size, size_t zeros)
{
    unlink(path);
    FILE *file = fopen(path, "wb");
    require(file && fwrite(head, 1, head_size, file) == head_size &&
                fwrite(body, 1, body_size, file) == body_size && fclose(file) == 0 &&
                truncate(path, (off_t)(head_size + body_size + zeros)) == 0,
            path);
}

void write_file(const char *path, const void *data, size_t size)
{
    write_parts(path, "", 0, data, size, 0);
}

char *read_file(const char *path, size_t *size)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return NULL;
    *size = (size_t)status.st_size;
    char *data = calloc(1, *size + 1);
    FILE *file = fopen(path, "rb");
    require(data && file && fread(data, 1, *size, file) == *size && fclose(file) == 0, path);
    return data;
}

bool file_exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

struct tlog_rank_file rank_file(uint32_t rank, uint32_t world_size)
{
    struct tlog_rank_file file = {.version = TLOG_FORMAT_VERSION,
                                  .clock_source = TLOG_CLOCK_MONOTONIC,
                                  .rank = rank,
                                  .world_size = world_size,
                                  .threads = 1,
                                  .finished = 1,
                                  .clock_domain = 1,
                                  .last_pair = {1, 1},
                                  .realtime_error_ns = -1,
                                  .program = "app",
                                  .mpi_library = "Some MPI 1.0"};
    memcpy(file.magic, TLOG_RANK_MAGIC, sizeof file.magic);
    gethostname(file.host, sizeof file.host - 1);
    return file;
}

void save_rank_file(const struct tlog_rank_file *file)
{
    char path[64];
    snprintf(path, sizeof path, "raw/%u.rank", file->rank);
    write_file(path, file, sizeof *file);
}

void put(const void *record)
{
    require(count < MOST_RECORDS, "too many records");
    memcpy(&records[count++], record, RECORD);
}

void put_event(uint8_t kind, uint8_t flags, uint16_t slot, uint32_t arg, uint64_t time)
{
    put(&(struct tlog_record){kind, flags, slot, arg, time});
    last_time = time;
}

void put_definition(uint8_t kind, uint8_t flags, uint16_t slot, const void *payload, size_t size)
{
    put(&(struct tlog_record){kind, flags, slot, (uint32_t)size, 0});
    for (size_t done = 0; done < size; done += RECORD) {
        struct tlog_record part = {0};
        memcpy(&part, (const char *)payload + done, size - done < RECORD ? size - done : RECORD);
        put(&part);
    }
}

void put_name(uint8_t kind, uint16_t slot, const char *name)
{
    put_definition(kind, 0, slot, name, strlen(name) + 1);
}

void put_shape(uint16_t slot, const char *function, struct tlog_shape shape)
{
    put_name(TLOG_RECORD_FUNCTION, slot, function);
    shape.function = slot;
    put_definition(TLOG_RECORD_SHAPE, 0, slot, &shape, sizeof shape);
}

void put_comm(struct tlog_comm_definition comm, struct tlog_rank_range local,
              struct tlog_rank_range remote, const char *name)
{
    char payload[256] = "";
    comm.local_ranges = local.count > 0;
    comm.remote_ranges = remote.count > 0;
    char *at = mempcpy(payload, &comm, sizeof comm);
    at = mempcpy(at, &local, comm.local_ranges * sizeof local);
    at = mempcpy(at, &remote, comm.remote_ranges * sizeof remote);
    for (int32_t neighbor = 0; neighbor < (int32_t)comm.in_neighbors; neighbor++)
        at = mempcpy(at, &neighbor, sizeof neighbor);
    at = mempcpy(at, name, strlen(name) + 1);
    put_definition(TLOG_RECORD_COMM, 0, 0, payload, (size_t)(at - payload));
}

void put_world(uint32_t rank, uint32_t world_size)
{
    put_comm((struct tlog_comm_definition){.id = 1, .index = 1, .rank = rank},
             (struct tlog_rank_range){0, 1, world_size}, (struct tlog_rank_range){0}, "world");
}

void put_enter(uint16_t slot, uint32_t arg, uint64_t time)
{
    put_event(TLOG_RECORD_ENTER, 0, slot, arg, time);
}

void put_leave(enum tlog_outcome outcome, uint16_t slot, uint32_t arg, uint64_t time)
{
    put_event(TLOG_RECORD_LEAVE, (uint8_t)outcome, slot, arg, time);
}

void put_polls(uint32_t polls, uint32_t inside, uint64_t end)
{
    put(&(struct tlog_polls){polls << 8 | TLOG_RECORD_POLLS, inside, end});
    last_time = end;
}

void put_action(enum tlog_action_kind action, uint16_t slot, uint32_t request, int32_t tag)
{
    put(&(struct tlog_action){TLOG_RECORD_ACTION, (uint8_t)action, slot, request, tag, 0});
}

size_t records_put(void)
{
    return count;
}

void keep_first_records(size_t most)
{
    count = count < most ? count : most;
}

static void save_log(uint32_t rank, uint32_t thread, size_t flushed, size_t zeros)
{
    struct tlog_log_header header = {
        .version = TLOG_FORMAT_VERSION, .rank = rank, .thread = thread};
    memcpy(header.magic, TLOG_LOG_MAGIC, sizeof header.magic);
    char path[64];
    snprintf(path, sizeof path, "raw/%u-%u.log", rank, thread);
    char *blocks = malloc(TLOG_BLOCK_ROOM(2 * flushed));
    struct tlog_log_block *block = malloc(TLOG_BLOCK_ROOM(TLOG_BLOCK_RECORDS));
    require(blocks && block, path);
    size_t size = 0;
    for (size_t done = 0; done < flushed; done += records_in_a_block) {
        size_t part = flushed - done < records_in_a_block ? flushed - done : records_in_a_block;
        size_t packed = tlog_log_block_pack(block, records + done, (uint32_t)part, done * RECORD);
        memcpy(blocks + size, block, packed);
        size += packed;
    }
    write_parts(path, &header, sizeof header, blocks, size, zeros);
    free(block);
    free(blocks);
    count = 0;
}

void save_closed_log(uint32_t rank, uint32_t thread)
{
    put_event(TLOG_RECORD_CLOSE, 0, 0, 0, last_time);
    save_log(rank, thread, count, 0);
}

void save_open_log(uint32_t rank, uint32_t thread, size_t flushed)
{
    size_t size = (count - flushed) * RECORD;
    struct tlog_ring_header header = {.version = TLOG_FORMAT_VERSION,
                                      .capacity = (uint32_t)size + ALLOCATED_AHEAD,
                                      .flushed = flushed * RECORD,
                                      .position = count * RECORD};
    memcpy(header.magic, TLOG_RING_MAGIC, sizeof header.magic);
    char path[64];
    snprintf(path, sizeof path, "raw/%u-%u.ring", rank, thread);
    write_parts(path, &header, sizeof header, records + flushed, size, ALLOCATED_AHEAD);
    save_log(rank, thread, flushed, ALLOCATED_AHEAD);
}

uint64_t next_random(uint64_t *state)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return *state >> 24;
}
