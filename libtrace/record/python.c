/* A thread's Python frames change only while that thread runs the interpreter, so the thread
 * itself can read them without the GIL. */
#include "libtrace/record/modules.h"
#include "libtrace/record/python_layout.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

enum {
    REFERENCE_TAGS = 3,       /* since 3.14, in the low bits of a frame's pointer to its code */
    OWNED_BY_INTERPRETER = 3, /* or more: a frame on the C stack, where the bytecode loop began */
    MAX_THREAD_STATES = 1024,
};

static const struct tlog_python_layout *const at = &tlog_python.at;

/* At its end, the interpreter frees the frames of threads that still run. */
static uint64_t own_thread_state(void)
{
    return tlog_python.is_finalizing() ? 0 : (uintptr_t)tlog_python.thread_state();
}

static bool has_frame_in_cframe(void)
{
    return tlog_python.minor == 11 || tlog_python.minor == 12;
}

/* A key that is unique to an instruction, even among those of freed code. Up to 3.10, a frame holds
 * its instruction as an index of 32 bits, and later as an address. */
static uint64_t instruction_key(uint64_t code, uint64_t instruction)
{
    uint64_t generation = __atomic_load_n(tlog_python_generation(code), __ATOMIC_RELAXED);
    if (tlog_python.minor <= 10)
        instruction = (uint32_t)instruction;
    return code + instruction * TLOG_HASH_MULTIPLIER + generation * UINT64_C(0xd6e8feb86659fd93);
}

static uint64_t word_at(uint64_t address)
{
    return *(const uint64_t *)address;
}

uint64_t tlog_python_stack_key(void)
{
    uint64_t holder = own_thread_state();
    if (holder && has_frame_in_cframe())
        holder = word_at(holder + at->cframe);
    uint64_t frame = holder ? word_at(holder + at->current_frame) : 0;
    uint64_t key = 0;
    for (int depth = 0; frame && depth < TLOG_PYTHON_DEPTH; depth++) {
        uint64_t code = word_at(frame + at->code) & ~(uint64_t)REFERENCE_TAGS;
        key ^= instruction_key(code, word_at(frame + at->instruction));
        key = (key ^ key >> 32) * TLOG_HASH_MULTIPLIER;
        frame = word_at(frame + at->previous);
    }
    return key;
}

static uint64_t read_word(struct tlog_python_walker *walker, uint64_t address)
{
    return tlog_python_read(&walker->memory, address, 8);
}

/* Since 3.15, the interpreter keeps a thread's state in a thread-local variable, and the C library
 * may allocate memory to reach that. A signal handler searches the list of all states instead. */
static uint64_t search_thread_state(struct tlog_python_walker *walker)
{
    int left = MAX_THREAD_STATES;
    uint64_t interpreter = read_word(walker, tlog_python.runtime + at->interpreters_head);
    for (; interpreter && left-- > 0;
         interpreter = read_word(walker, interpreter + at->next_interpreter))
        for (uint64_t state = read_word(walker, interpreter + at->threads_head);
             state && left-- > 0; state = read_word(walker, state + at->next_thread))
            if (read_word(walker, state + at->thread_id) == (uint64_t)pthread_self() &&
                read_word(walker, state + at->current_frame))
                return state;
    return 0;
}

/* The address that stands for a frame's line, which the log then defines; 0 if there is none. */
static uint64_t address_of(struct tlog_python_walker *walker, uint64_t frame, uint64_t code,
                           uint64_t instruction)
{
    uint64_t key = instruction_key(code, instruction);
    size_t slot = tlog_hash(0, key) % TLOG_PYTHON_KNOWN_LINES;
    if (walker->lines[slot].instruction == key)
        return walker->lines[slot].address;

    size_t size =
        tlog_python_describe(&walker->memory, frame, code, instruction, &walker->definition);
    if (walker->memory.failed)
        return 0;
    uint64_t address = size ? walker->definition.frame.address : 0;
    uint64_t *defined = &walker->defined[address % TLOG_PYTHON_KNOWN_LINES];
    if (address && *defined != address) {
        if (!walker->define(walker->context, &walker->definition, size)) {
            walker->memory.failed = true;
            return 0;
        }
        *defined = address;
    }
    walker->lines[slot].instruction = key;
    walker->lines[slot].address = address;
    return address;
}

/* Fills walker->steps, and returns their number. Each version but 3.8 and 3.9 keeps something on
 * the C stack for each run of the bytecode loop, which tells a frame's place among native ones. */
static size_t walk(struct tlog_python_walker *walker, bool *is_whole)
{
    walker->memory.peek = (struct tlog_peek){0};
    walker->memory.failed = false;
    uint64_t state = walker->memory.other_thread;
    if (!state)
        state = walker->in_signal && tlog_python.minor >= 15 ? search_thread_state(walker)
                                                             : own_thread_state();
    if (!state)
        return 0;
    uint64_t cframe = at->cframe ? read_word(walker, state + at->cframe) : 0;
    uint64_t frame =
        read_word(walker, (has_frame_in_cframe() ? cframe : state) + at->current_frame);
    uint64_t outer_cframe = 0, outer_frame = 0;
    size_t count = 0, placed = 0;
    for (int depth = 0; frame && depth < TLOG_PYTHON_DEPTH; depth++) {
        if (at->previous_cframe && (depth == 0 || frame == outer_frame || !has_frame_in_cframe())) {
            cframe = depth == 0 ? cframe : outer_cframe;
            outer_cframe = cframe ? read_word(walker, cframe + at->previous_cframe) : 0;
            if (outer_cframe && has_frame_in_cframe())
                outer_frame = read_word(walker, outer_cframe + at->current_frame);
        }
        uint64_t code = read_word(walker, frame + at->code) & ~(uint64_t)REFERENCE_TAGS;
        uint64_t instruction = read_word(walker, frame + at->instruction);
        uint64_t previous = read_word(walker, frame + at->previous);
        bool is_entry = at->owner && tlog_python_read(&walker->memory, frame + at->owner, 1) >=
                                         OWNED_BY_INTERPRETER;
        uint64_t address =
            is_entry || walker->memory.failed ? 0 : address_of(walker, frame, code, instruction);
        if (walker->memory.failed)
            break;
        if (address)
            walker->steps[count++] =
                (struct tlog_python_step){address, at->previous_cframe ? cframe : 0};
        while (is_entry && placed < count)
            walker->steps[placed++].stack = frame;
        frame = previous;
    }
    /* 3.11 and 3.12 publish a new C frame before they set its Python frame. A signal in between
     * finds a stale one, which does not lead to the frames of the C frame outside. */
    if (walker->in_signal && outer_cframe && outer_frame && (!frame || walker->memory.failed))
        return 0;
    *is_whole = !frame && !walker->memory.failed;
    return count;
}

/* Up to 3.9, each Python frame has one native frame of the bytecode loop. A frame whose place is
 * still unknown goes with the one before it, or to the interpreter's innermost frame. */
static void place_steps(struct tlog_python_step *steps, size_t count,
                        struct tlog_native_stack native)
{
    uint64_t last = UINT64_MAX;
    for (size_t index = native.count; index-- > 0;)
        if (tlog_python_range_has(tlog_python.module, native.addresses[index]))
            last = native.stack_pointers[index];
    for (size_t index = 0, step = 0; tlog_python.minor <= 9 && index < native.count; index++)
        if (step < count &&
            tlog_python_range_has(tlog_python.bytecode_loop, native.addresses[index]))
            steps[step++].stack = native.stack_pointers[index];
    for (size_t step = 0; step < count; step++)
        last = steps[step].stack = steps[step].stack ? steps[step].stack : last;
}

/* mpi4py is a language binding like Fortran's: its caller is the site of a call. */
static bool is_left_out(uint64_t address)
{
    if (tlog_python_range_has(tlog_python.module, address))
        return tlog_python.has_own_file;
    struct tlog_module module;
    return tlog_module_find(address, &module) && module.kind == TLOG_MODULE_MPI4PY;
}

bool tlog_python_is_among(const uint64_t *addresses, size_t count)
{
    for (size_t index = 0; index < count; index++)
        if (tlog_python_range_has(tlog_python.module, addresses[index]))
            return true;
    return false;
}

size_t tlog_python_merge(struct tlog_python_walker *walker, struct tlog_native_stack native,
                         uint64_t *merged, size_t most, bool *cut_short)
{
    bool is_whole = false;
    size_t step_count = tlog_python_is_known() ? walk(walker, &is_whole) : 0;
    const struct tlog_python_step *steps = walker->steps;
    place_steps(walker->steps, step_count, native);

    /* Outside a script's first frame, there is only the start of the interpreter. */
    bool ends_with_steps = step_count > 0 && (tlog_python.is_program || !is_whole);
    if (ends_with_steps)
        *cut_short = !is_whole;
    size_t length = 0;
    for (size_t index = 0, step = 0;
         step < step_count || (index < native.count && !ends_with_steps);) {
        bool is_step = step < step_count &&
                       (index == native.count || steps[step].stack < native.stack_pointers[index]);
        uint64_t address = is_step ? steps[step++].address : native.addresses[index++];
        if (!is_step && step_count > 0 && is_left_out(address))
            continue;
        if (length == most) {
            *cut_short = true;
            break;
        }
        /* A sample must begin with an instruction, and a return address follows the call. */
        bool is_new_start = walker->in_signal && !is_step && length == 0 && index > 1;
        merged[length++] = address - is_new_start;
    }
    return length;
}

uint64_t tlog_python_thread_state(void)
{
    return tlog_python_is_known() ? own_thread_state() : 0;
}

size_t tlog_python_merge_blocked(struct tlog_python_walker *walker, uint64_t thread_state,
                                 struct tlog_native_stack native, uint64_t *merged, size_t most,
                                 bool *cut_short)
{
    if (!thread_state || tlog_python.is_finalizing())
        return 0;
    walker->memory.file = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    if (walker->memory.file < 0)
        return 0;
    walker->memory.other_thread = thread_state;
    size_t length = tlog_python_merge(walker, native, merged, most, cut_short);
    walker->memory.other_thread = 0;
    close(walker->memory.file);
    return length;
}
