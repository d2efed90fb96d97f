#include "tests/overlap/random_logs.h"

#include "libtrace/convert/convert.h"
#include "libtrace/record/clock.h"
#include "libtrace/record/folder.h"
#include "libtrace/record/run.h"
#include "reference_runs/logs.h"
#include "tests/format/raw_writer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* What the scan needs of the recorder. */
struct tlog_recording tlog_recording;

uint64_t tlog_clock_monotonic(void)
{
    return 0;
}

uint32_t tlog_layout_of_half(uint32_t layout, bool is_send)
{
    (void)is_send;
    return layout;
}

void tlog_path(char *path, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, PATH_MAX, format, arguments);
    va_end(arguments);
}

enum { RANKS = 4, CALLS = 400, MOST_PENDING = 12, CALL = 1, WORLD = 1, REVERSED };

struct program {
    uint64_t random;
    uint64_t now;
    uint32_t cost; /* of the tracer, between two calls */
    uint32_t requests;
    uint32_t pending_count;
    struct pending {
        uint32_t request;
        int32_t tag;
        struct tlog_shape shape;
    } pending[MOST_PENDING];
};

static uint32_t below(struct program *program, uint32_t limit)
{
    return (uint32_t)(next_random(&program->random) % limit);
}

/* Messages to itself would be matched, and their random times mended. */
static int32_t other_rank(struct program *program, uint32_t comm)
{
    return (int32_t)below(program, RANKS - 1) + (comm == WORLD);
}

static struct tlog_shape any_shape(struct program *program, uint8_t operation)
{
    bool is_message = !TLOG_OP_IS_COLLECTIVE(operation);
    struct tlog_shape shape = {
        .operation = operation, .peer = TLOG_NO_RANK, .source = TLOG_NO_RANK};
    shape.comm = below(program, 4) ? WORLD : REVERSED;
    if (operation != TLOG_OP_RECEIVE)
        shape.sent = 8 << below(program, 3);
    if (operation != TLOG_OP_SEND)
        shape.received = 8 << below(program, 3);
    if ((is_message && operation != TLOG_OP_RECEIVE) || operation == TLOG_OP_BCAST)
        shape.peer = other_rank(program, shape.comm);
    if (is_message && operation != TLOG_OP_SEND)
        shape.source = other_rank(program, shape.comm);
    return shape;
}

/* Most gaps are short, and some are just around the limit. */
static void enter(struct program *program, const char *function, struct tlog_shape shape,
                  uint32_t argument)
{
    const uint64_t gaps[] = {1,    300, 300, 300, TLOG_SAME_EXCHANGE_NS, TLOG_SAME_EXCHANGE_NS + 1,
                             90000};
    program->now += program->cost + gaps[below(program, sizeof gaps / sizeof *gaps)];
    put_shape(CALL, function, shape);
    put_enter(CALL, argument, program->now);
    program->now += 1 + below(program, 8000);
}

static void start(struct program *program, const char *function, uint8_t operation)
{
    if (program->pending_count == MOST_PENDING)
        return;
    struct pending *pending = &program->pending[program->pending_count++];
    pending->request = ++program->requests;
    pending->tag = (int32_t)below(program, 3);
    pending->shape = any_shape(program, operation);
    if (operation == TLOG_OP_SENDRECV)
        pending->shape.detail = pending->tag;
    enter(program, function, pending->shape, (uint32_t)pending->tag);
    put_leave(TLOG_OUTCOME_STARTED, CALL, pending->request, program->now);
}

static void call_blocking(struct program *program, const char *function, uint8_t operation)
{
    uint32_t tag = below(program, 3);
    enter(program, function, any_shape(program, operation), tag);
    bool has_result = operation == TLOG_OP_RECEIVE || operation == TLOG_OP_SENDRECV;
    put_leave(has_result ? TLOG_OUTCOME_RESULT : TLOG_OUTCOME_PLAIN, CALL, tag, program->now);
}

static struct pending take_pending(struct program *program)
{
    uint32_t index = below(program, program->pending_count);
    struct pending pending = program->pending[index];
    program->pending[index] = program->pending[--program->pending_count];
    return pending;
}

static void wait_for_one(struct program *program)
{
    struct pending pending = take_pending(program);
    enter(program, "MPI_Wait", (struct tlog_shape){0}, pending.request);
    put_leave(TLOG_OUTCOME_COMPLETED, TLOG_SLOT_AS_STARTED, 0, program->now);
}

static void wait_for_some(struct program *program)
{
    enum { RESULT = 2 };
    enter(program, below(program, 2) ? "MPI_Waitall" : "MPI_Testsome", (struct tlog_shape){0}, 0);
    for (uint32_t count = 1 + below(program, program->pending_count); count > 0; count--) {
        struct pending pending = take_pending(program);
        uint32_t how = below(program, 12);
        put_shape(RESULT, "MPI_Start", pending.shape);
        if (how < 6)
            put(&(struct tlog_record){.kind = TLOG_RECORD_COMPLETED, .arg = pending.request});
        else
            put_action(how == 6 ? TLOG_ACTION_CANCELLED : TLOG_ACTION_COMPLETED, RESULT,
                       pending.request, pending.tag);
    }
    put_leave(TLOG_OUTCOME_NONE, 0, 0, program->now);
}

static void put_call(struct program *program)
{
    static const struct {
        const char *function;
        uint8_t operation;
    } calls[] = {{"MPI_Isend", TLOG_OP_SEND},
                 {"MPI_Irecv", TLOG_OP_RECEIVE},
                 {"MPI_Irecv", TLOG_OP_RECEIVE},
                 {"MPI_Irecv", TLOG_OP_RECEIVE},
                 {"MPI_Iallreduce", TLOG_OP_ALLREDUCE},
                 {"MPI_Ibcast", TLOG_OP_BCAST},
                 {"MPI_Iscan", TLOG_OP_SCAN},
                 {"MPI_Ineighbor_alltoall", TLOG_OP_NEIGHBOR_ALLTOALL},
                 {"MPI_Ineighbor_allgather", TLOG_OP_NEIGHBOR_ALLGATHER},
                 {"MPI_Isendrecv", TLOG_OP_SENDRECV},
                 {"MPI_Comm_idup", TLOG_OP_CREATE},
                 {"MPI_Send", TLOG_OP_SEND},
                 {"MPI_Send", TLOG_OP_SEND},
                 {"MPI_Send", TLOG_OP_SEND},
                 {"MPI_Recv", TLOG_OP_RECEIVE},
                 {"MPI_Sendrecv", TLOG_OP_SENDRECV},
                 {"MPI_Allreduce", TLOG_OP_ALLREDUCE}};
    enum { KINDS = sizeof calls / sizeof *calls, STARTS = 11 };
    uint32_t kind = below(program, KINDS + 10);
    if (kind < STARTS) {
        start(program, calls[kind].function, calls[kind].operation);
    } else if (kind < KINDS) {
        call_blocking(program, calls[kind].function, calls[kind].operation);
    } else if (kind == KINDS || program->pending_count == 0) {
        enter(program, "MPI_Test", (struct tlog_shape){0}, 0);
        put_polls(1 + below(program, 3), 1, program->now);
    } else if (kind < KINDS + 7) {
        wait_for_one(program);
    } else {
        wait_for_some(program);
    }
}

void run_random_program(uint64_t seed, void (*found)(void *, uint64_t signature, uint64_t count),
                        void (*converted)(void *, uint32_t completing_calls), void *context)
{
    folder_setup();
    struct program program = {.random = seed, .cost = seed % 2 ? 20 : 0};
    put_world(0, RANKS);
    put_comm((struct tlog_comm_definition){.id = 2, .index = REVERSED, .rank = RANKS - 1},
             (struct tlog_rank_range){RANKS - 1, -1, RANKS}, (struct tlog_rank_range){0}, "");
    for (int call = 0; call < CALLS; call++)
        put_call(&program);
    save_closed_log(0, 0);
    tlog_recording.facts = rank_file(0, RANKS);
    tlog_recording.facts.costs.between_calls = program.cost * TLOG_COST_SCALE;
    save_rank_file(&tlog_recording.facts);
    snprintf(tlog_recording.folder, sizeof tlog_recording.folder, ".");

    struct tlog_patterns *patterns = tlog_find_patterns(UINT64_MAX);
    struct tlog_convert_result result;
    if (!patterns || !tlog_convert_alone(".", ".", NULL, NULL, &result))
        abort();
    for (uint32_t index = 0; index < patterns->count; index++)
        if (!patterns->all[index]->blocking)
            found(context, patterns->all[index]->signature, patterns->all[index]->count);
    converted(context, patterns->completions[0]);
    tlog_patterns_free(patterns);
    folder_teardown();
}
