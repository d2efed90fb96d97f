#include "tests/convert/sample_run.h"

#include "tests/format/raw_writer.h"

#include <stdio.h>

enum { WORLD = 1, OWN, WINDOW, FILE_HANDLE };
static uint64_t now;

static void put_call(const char *function, struct tlog_shape shape)
{
    put_shape(1, function, shape);
    put_enter(1, 7, now += 10);
    put_leave(TLOG_OUTCOME_PLAIN, 0, 0, now += 10);
}

static void put_request(const char *function, struct tlog_shape shape, uint32_t request)
{
    put_shape(1, function, shape);
    put_enter(1, 7, now += 10);
    put_leave(TLOG_OUTCOME_STARTED, 0, request, now += 10);
    put_shape(2, "MPI_Test", (struct tlog_shape){.site = 0x1040});
    put_enter(2, shape.comm == WORLD ? request : 0, now += 10);
    put_polls(5, 50, now += 100);
    put_shape(3, "MPI_Waitall", (struct tlog_shape){0});
    put_enter(3, 0, now += 10);
    put(&(struct tlog_awaits){.kind = TLOG_RECORD_AWAITS, .requests = {request}});
    put_action(TLOG_ACTION_COMPLETED, 1, request, 7);
    put_leave(TLOG_OUTCOME_NONE, 0, 0, now += 10);
}

static void put_handle(uint32_t index, uint32_t kind, uint8_t operation, uint32_t rank,
                       uint32_t ranks)
{
    put_comm((struct tlog_comm_definition){.id = index, .index = index, .kind = kind, .rank = rank},
             (struct tlog_rank_range){0, 1, ranks}, (struct tlog_rank_range){0}, "handle");
    put_shape(2, "unused", (struct tlog_shape){.operation = operation, .comm = index});
    put_shape(1, "MPI_Create", (struct tlog_shape){.operation = TLOG_OP_CREATE, .comm = WORLD});
    put_enter(1, 0, now += 10);
    put_action(TLOG_ACTION_COMPLETED, 2, 0, 0);
    put_leave(TLOG_OUTCOME_PLAIN, 0, 0, now += 10);
}

static void put_sites(void)
{
    struct {
        struct tlog_module_definition module;
        char path[16];
    } library = {{.start = 0x1000, .end = 0x2000, .bias = 0x1000}, "/gone/libx.so"};
    put_definition(TLOG_RECORD_MODULE, 0, 0, &library, sizeof library);
    const uint64_t path[] = {TLOG_SITE_IS_PATH | 1, 0x1010, 0x1020};
    put_definition(TLOG_RECORD_CALL_PATH, 0, 0, path, sizeof path);
}

static void put_user_events(uint32_t rank)
{
    char name[32];
    snprintf(name, sizeof name, "phase %u", rank % 3);
    put_name(TLOG_RECORD_NAME, 5, name);
    put_event(TLOG_RECORD_CLASSIC, 0, 1, 0, now += 10);
    put_event(TLOG_RECORD_BEGIN, 0, 5, 0, now += 10);
    put_event(TLOG_RECORD_CLASSIC, 0, 10, rank, now += 10);
    put_event(TLOG_RECORD_MARK, 0, 5, 0, now += 10);
    put_event(TLOG_RECORD_END, 0, 5, 0, now += 10);
    put_event(TLOG_RECORD_CLASSIC, 0, 11, 0, now += 10);
    put_name(TLOG_RECORD_EVENT_NAME, 10, "solve");
    put_event(TLOG_RECORD_OWN_WORK, TLOG_OWN_FLUSH, 0, 5, now += 10);
    put_event(TLOG_RECORD_RECORDING, 0, 0, 0, now += 10);
    put_event(TLOG_RECORD_RECORDING, 0, 0, 1, now += 10);
}

static void put_construct(enum tlog_construct construct)
{
    const struct tlog_shape shape = {
        .site = 0x1030, .source = 2, .detail = construct, .function = TLOG_FUNCTION_OPENMP};
    put_definition(TLOG_RECORD_SHAPE, 0, 4, &shape, sizeof shape);
    put_event(TLOG_RECORD_OPENMP, TLOG_STEP_BEGIN, 4, 0, now += 10);
}

static void put_team(void)
{
    put_event(TLOG_RECORD_OPENMP, TLOG_STEP_FORK, 0, 2, now += 10);
    put_construct(TLOG_CONSTRUCT_TEAM);
    put_construct(TLOG_CONSTRUCT_CRITICAL);
    put_event(TLOG_RECORD_OPENMP, TLOG_STEP_END, 0, 0, now += 10);
    put_event(TLOG_RECORD_OPENMP, TLOG_STEP_WORK_DONE, 0, 0, now += 10);
    put_construct(TLOG_CONSTRUCT_TASK);
    put_event(TLOG_RECORD_OPENMP, TLOG_STEP_END, 0, 0, now += 10);
    put_event(TLOG_RECORD_OPENMP, TLOG_STEP_JOIN, 0, 0, now += 10);
}

void put_sample_rank(uint32_t rank, uint32_t ranks)
{
    int32_t next = (int32_t)((rank + 1) % ranks);
    int32_t previous = (int32_t)((rank + ranks - 1) % ranks);
    now = rank;
    put_sites();
    if (rank % 2) {
        put_comm((struct tlog_comm_definition){.id = 100 + rank, .index = OWN},
                 (struct tlog_rank_range){(int32_t)rank, 1, 1}, (struct tlog_rank_range){0},
                 "self");
        put_call("MPI_Barrier", SHAPE(BARRIER, .comm = OWN, .peer = TLOG_NO_RANK, .site = 0x1100));
    }
    put_world(rank, ranks);
    put_user_events(rank);
    put_call("MPI_Send", SHAPE(SEND, .comm = WORLD, .peer = next, .sent = 8, .site = 0x1010));
    put_call("MPI_Recv", SHAPE(RECEIVE, .comm = WORLD, .source = previous, .received = 8,
                               .site = TLOG_SITE_IS_PATH | 1));
    put_call("MPI_Bcast", SHAPE(BCAST, .comm = WORLD, .received = 64));
    put(&(struct tlog_skipped){TLOG_RECORD_SKIPPED, 0, 1, 0, 3});
    put_request("MPI_Isend", SHAPE(SEND, .comm = WORLD, .peer = next, .sent = 300), 1);
    put_request("MPI_Irecv", SHAPE(RECEIVE, .comm = WORLD, .source = previous, .received = 300), 2);
    put_request("MPI_Ibcast", SHAPE(BCAST, .comm = WORLD, .received = 1 << 20), 3);

    put_handle(WINDOW, TLOG_COMM_WINDOW, TLOG_OP_WINDOW_CREATED, rank, ranks);
    put_call("MPI_Put", SHAPE(PUT, .comm = WINDOW, .peer = next, .sent = 16));
    put_call("MPI_Win_fence", SHAPE(FENCE, .comm = WINDOW, .peer = TLOG_NO_RANK));
    put_call("MPI_Win_lock", SHAPE(LOCK, .comm = WINDOW, .peer = next, .detail = 1));
    put_call("MPI_Accumulate", SHAPE(ACCUMULATE, .comm = WINDOW, .peer = next, .sent = 4));
    put_request("MPI_Rget", SHAPE(GET, .comm = WINDOW, .peer = next, .received = 32), 4);
    put_call("MPI_Win_unlock", SHAPE(UNLOCK, .comm = WINDOW, .peer = next));
    put_call("MPI_Win_free", SHAPE(WINDOW_FREE, .comm = WINDOW, .peer = TLOG_NO_RANK));

    put_handle(FILE_HANDLE, TLOG_COMM_FILE, TLOG_OP_FILE_OPENED, rank, ranks);
    put_call("MPI_File_write_all", SHAPE(FILE_WRITE, .comm = FILE_HANDLE, .sent = 99, .detail = 1));
    put_request("MPI_File_iread", SHAPE(FILE_READ, .comm = FILE_HANDLE, .received = 77), 5);
    put_call("MPI_File_close", SHAPE(FILE_CLOSE, .comm = FILE_HANDLE));
    put_team();
}

void save_sample_run(uint32_t ranks)
{
    for (uint32_t rank = 0; rank < ranks; rank++) {
        put_sample_rank(rank, ranks);
        save_closed_log(rank, 0);
        struct tlog_rank_file file = rank_file(rank, ranks);
        save_rank_file(&file);
    }
}
