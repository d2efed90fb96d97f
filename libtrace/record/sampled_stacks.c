#include "libtrace/record/sampled_stacks.h"

#include "libtrace/format/hash.h"
#include "libtrace/record/module_catalog.h"
#include "libtrace/record/python.h"
#include "libtrace/record/run.h"
#include "libtrace/record/unwind.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEPTH = TLOG_MAX_CALL_PATH,
    BUCKETS = 2 * TLOG_FRAME_SLOTS,
    /* Limits the growth of the tree, as recursion can make each stack new. After the first
     * FRAME_BURST frames, a sample may add this many on average, and otherwise keeps only its
     * innermost frame. */
    FRAME_BURST = 8192,
    FRAMES_PER_SAMPLE = 1,
    /* Unwinding takes time, so after a deep stack one sample is skipped for each this many
     * frames. */
    FRAMES_PER_SKIP = 64,
    WORK_STACK_SIZE = 64 * 1024,
};

struct node {
    uint64_t address;
    uint16_t caller;
    uint8_t flags;
};

struct tlog_sampled_stacks {
    /* What the log has defined. It is all forgotten when the tree is full or a module replaced. */
    uint32_t node_count;
    uint64_t replacements;
    uint8_t defined_modules[TLOG_CATALOG_SIZE / 8];
    uint16_t
        latest[DEPTH]; /* the node at each depth, which spares most cache misses in `buckets` */
    uint16_t buckets[BUCKETS];
    struct node nodes[TLOG_FRAME_SLOTS]; /* 0 is none */
    int32_t frame_allowance;
    uint32_t to_skip;
    uint32_t skipped_periods; /* the next sample stands for these too */
    struct tlog_span tracer;

    uint64_t addresses[DEPTH];
    uint64_t stack_pointers[DEPTH];
    uint64_t merged[DEPTH];
    struct tlog_unwind_cache cache;
    struct tlog_python_walker python;
    _Alignas(16) char work_stack[WORK_STACK_SIZE];
};

/* Innermost first. */
struct stack {
    const uint64_t *addresses;
    size_t count;
    bool cut_short;
};

static bool define(struct tlog_sample_log *log, uint8_t kind, const void *payload, size_t size)
{
    if (!tlog_sample_log_has_room(log, size))
        return false;
    tlog_ring_define(&log->ring, (struct tlog_record){.kind = kind}, payload, size, NULL, 0);
    return true;
}

static bool define_python_frame(void *log, const void *payload, size_t size)
{
    return define(log, TLOG_RECORD_PYTHON_FRAME, payload, size);
}

struct tlog_sampled_stacks *tlog_sampled_stacks_new(struct tlog_sample_log *log)
{
    struct tlog_sampled_stacks *stacks = calloc(1, sizeof *stacks);
    if (!stacks)
        return NULL;
    stacks->replacements = tlog_catalog_replacements();
    stacks->frame_allowance = FRAME_BURST;
    stacks->python.define = define_python_frame;
    stacks->python.context = log;
    stacks->python.in_signal = true;
    return stacks;
}

static void forget_if_needed(struct tlog_sampled_stacks *stacks)
{
    uint64_t replacements = tlog_catalog_replacements();
    if (stacks->replacements == replacements && stacks->node_count + DEPTH < TLOG_FRAME_SLOTS)
        return;
    stacks->replacements = replacements;
    stacks->node_count = 0;
    memset(stacks->latest, 0, sizeof stacks->latest);
    memset(stacks->buckets, 0, sizeof stacks->buckets);
    memset(stacks->defined_modules, 0, sizeof stacks->defined_modules);
}

static bool is_same(const struct node *node, struct node other)
{
    return node->address == other.address && node->caller == other.caller &&
           node->flags == other.flags;
}

/* The node's bucket, or the empty one where it belongs. */
static uint16_t *bucket_of(struct tlog_sampled_stacks *stacks, struct node wanted)
{
    for (size_t index = tlog_hash(wanted.caller, wanted.address);; index++) {
        uint16_t *bucket = &stacks->buckets[index % BUCKETS];
        if (*bucket == 0 || is_same(&stacks->nodes[*bucket], wanted))
            return bucket;
    }
}

static bool define_module_of(struct tlog_sample_log *log, uint64_t address)
{
    const struct tlog_catalog_entry *module = tlog_catalog_find(address);
    if (!module)
        return true;
    uint8_t *defined = &log->stacks->defined_modules[module->index / 8];
    uint8_t bit = (uint8_t)(1U << module->index % 8);
    if (!(*defined & bit) && !define(log, TLOG_RECORD_MODULE, module->payload, module->size))
        return false;
    *defined |= bit;
    return true;
}

/* Returns the number of the node, or 0 if the ring is full. */
static uint16_t add_node(struct tlog_sample_log *log, struct node node)
{
    struct tlog_sampled_stacks *stacks = log->stacks;
    uint16_t *bucket = bucket_of(stacks, node);
    if (*bucket)
        return *bucket;
    if (!define_module_of(log, node.address - !(node.flags & TLOG_FRAME_INTERRUPTED)) ||
        !tlog_sample_log_has_room(log, 0))
        return 0;
    *bucket = (uint16_t)++stacks->node_count;
    stacks->nodes[*bucket] = node;
    tlog_ring_put(&log->ring, (struct tlog_record){TLOG_RECORD_FRAME, node.flags, *bucket,
                                                   node.caller, node.address});
    return *bucket;
}

static struct node node_at(struct stack stack, size_t index, uint16_t caller)
{
    uint8_t flags = (index == 0 ? TLOG_FRAME_INTERRUPTED : 0) |
                    (stack.cut_short && !caller ? TLOG_FRAME_CUT_SHORT : 0);
    return (struct node){stack.addresses[index], caller, flags};
}

static uint16_t add_stack(struct tlog_sample_log *log, struct stack stack)
{
    struct tlog_sampled_stacks *stacks = log->stacks;
    forget_if_needed(stacks);
    uint16_t frame = 0;
    size_t missing = stack.count;
    for (; missing > 0; missing--) {
        struct node wanted = node_at(stack, missing - 1, frame);
        uint16_t *known = &stacks->latest[stack.count - missing];
        if (!*known || !is_same(&stacks->nodes[*known], wanted))
            *known = *bucket_of(stacks, wanted);
        if (!*known)
            break;
        frame = *known;
    }
    if (stacks->frame_allowance < FRAME_BURST)
        stacks->frame_allowance += FRAMES_PER_SAMPLE;
    if (missing > (size_t)stacks->frame_allowance) {
        stack.cut_short = true;
        return add_node(log, node_at(stack, 0, 0));
    }
    stacks->frame_allowance -= (int32_t)missing;
    while (missing > 0 && (frame = add_node(log, node_at(stack, missing - 1, frame))))
        missing--;
    return frame;
}

static bool is_the_tracers(struct tlog_sampled_stacks *stacks, uint64_t address)
{
    struct tlog_module tracer;
    if (TLOG_UNLIKELY(stacks->tracer.size == 0) &&
        tlog_module_find((uintptr_t)tlog_sample_write, &tracer))
        stacks->tracer = (struct tlog_span){tracer.start, tracer.end - tracer.start};
    return tlog_span_has(stacks->tracer, address);
}

/* Leaves out the tracer's frames, through which OpenMP's regions and new threads pass. */
static struct stack walk(struct tlog_sampled_stacks *stacks, struct tlog_cursor *cursor)
{
    size_t count = 0;
    enum tlog_unwind_result result = TLOG_UNWIND_CALLER;
    for (int steps = 0; steps < DEPTH && result == TLOG_UNWIND_CALLER; steps++) {
        if (!is_the_tracers(stacks, cursor->pc)) {
            stacks->addresses[count] = cursor->pc;
            stacks->stack_pointers[count++] = tlog_cursor_stack_pointer(cursor);
        }
        result = tlog_unwind_step(cursor);
    }
    return (struct stack){stacks->addresses, count, result != TLOG_UNWIND_OUTERMOST};
}

void tlog_sample_write(struct tlog_sample_log *log, uint16_t frame, uint32_t periods, uint64_t time)
{
    if (tlog_sample_log_has_room(log, 0))
        tlog_ring_put(&log->ring,
                      (struct tlog_record){TLOG_RECORD_SAMPLE, 0, frame, periods, time});
}

struct interruption {
    struct tlog_sample_log *log;
    const ucontext_t *context;
    struct tlog_span stack;
    uint32_t periods;
};

static void sample(const struct interruption *interruption)
{
    uint64_t time = tlog_now();
    struct tlog_sample_log *log = interruption->log;
    struct tlog_sampled_stacks *stacks = log->stacks;
    struct tlog_cursor cursor;
    tlog_unwind_from_signal(&cursor, interruption->context, &stacks->cache);
    /* That is not the program's time. */
    if (is_the_tracers(stacks, cursor.pc))
        return;
    stacks->skipped_periods += interruption->periods;
    if (stacks->to_skip > 0) {
        stacks->to_skip--;
        return;
    }
    uint64_t lowest = tlog_cursor_stack_pointer(&cursor);
    struct tlog_span own = interruption->stack;
    if (tlog_span_has(own, lowest))
        cursor.live_stack = (struct tlog_span){lowest, own.start + own.size - lowest};
    struct stack stack = walk(stacks, &cursor);
    stacks->to_skip = (uint32_t)(stack.count / FRAMES_PER_SKIP);
    if (tlog_python_is_known()) {
        struct tlog_native_stack native = {stacks->addresses, stacks->stack_pointers, stack.count};
        stack.count =
            tlog_python_merge(&stacks->python, native, stacks->merged, DEPTH, &stack.cut_short);
        stack.addresses = stacks->merged;
    }
    tlog_sample_write(log, add_stack(log, stack), stacks->skipped_periods, time);
    stacks->skipped_periods = 0;
}

/* Calls `function(argument)` on the stack that ends at `top`. */
void tlog_call_on_stack(const void *argument, void (*function)(const struct interruption *),
                        void *top) TLOG_HIDDEN;
__asm__(".pushsection .text\n"
        ".p2align 4\n"
        ".globl tlog_call_on_stack\n"
        ".hidden tlog_call_on_stack\n"
        ".type tlog_call_on_stack, %function\n"
        "tlog_call_on_stack:\n"
#if defined(__x86_64__)
        "push %rbp; mov %rsp, %rbp; mov %rdx, %rsp; call *%rsi; leave; ret\n"
#else
        "stp x29, x30, [sp, -16]!; mov x29, sp; mov sp, x2; blr x1\n"
        "mov sp, x29; ldp x29, x30, [sp], 16; ret\n"
#endif
        ".size tlog_call_on_stack, . - tlog_call_on_stack\n"
        ".popsection");

void tlog_sample_interrupted(struct tlog_sample_log *log, const ucontext_t *context,
                             struct tlog_span stack, uint32_t periods)
{
    const struct interruption interruption = {log, context, stack, periods};
    tlog_call_on_stack(&interruption, sample, log->stacks->work_stack + WORK_STACK_SIZE);
}

uint16_t tlog_sample_walk_blocked(struct tlog_sample_log *log, uint64_t instruction,
                                  uint64_t stack_pointer, uint64_t python_state)
{
    struct tlog_cursor cursor = {.pc = instruction,
                                 .is_interrupted = true,
                                 .known = 1U << TLOG_STACK_POINTER,
                                 .cache = &log->stacks->cache};
    cursor.values[TLOG_STACK_POINTER] = stack_pointer;
    struct tlog_sampled_stacks *stacks = log->stacks;
    struct stack stack = walk(stacks, &cursor);
    struct tlog_native_stack native = {stacks->addresses, stacks->stack_pointers, stack.count};
    size_t merged = tlog_python_merge_blocked(&stacks->python, python_state, native, stacks->merged,
                                              DEPTH, &stack.cut_short);
    return add_stack(log, merged ? (struct stack){stacks->merged, merged, stack.cut_short} : stack);
}
