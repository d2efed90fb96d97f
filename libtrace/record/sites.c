#include "libtrace/record/sites.h"

#include "libtrace/format/hash.h"
#include "libtrace/record/paths.h"

#include <stdlib.h>
#include <string.h>

/* Frames that are not the program's. This ends a walk that goes round in circles. */
enum { MOST_OTHER_FRAMES = 256 };

void tlog_sites_refresh(struct tlog_thread *thread)
{
    uint64_t count = tlog_modules_unloads();
    if (thread->sites.unloads == count)
        return;
    if (thread->sites.module_count > 0) {
        tlog_paths_forget(&thread->paths);
        tlog_constructs_forget(thread);
        memset(&thread->sites, 0, sizeof thread->sites);
        thread->ring.polls.end = NULL;
    }
    thread->sites.unloads = count;
}

struct tlog_module tlog_site_note(struct tlog_thread *thread, uint64_t address)
{
    struct tlog_sites *sites = &thread->sites;
    for (unsigned index = 0; index < sites->module_count && index < TLOG_KNOWN_MODULES; index++)
        if (address >= sites->modules[index].start && address < sites->modules[index].end)
            return sites->modules[index];
    struct tlog_module module;
    tlog_modules_refresh();
    if (!tlog_module_find(address, &module))
        return (struct tlog_module){0};
    struct tlog_module_payload *payload = malloc(sizeof *payload);
    size_t size = payload ? tlog_module_describe(address, payload) : 0;
    if (size)
        tlog_ring_define(&thread->ring, (struct tlog_record){.kind = TLOG_RECORD_MODULE}, payload,
                         size, NULL, 0);
    free(payload);
    sites->modules[sites->module_count++ % TLOG_KNOWN_MODULES] = module;
    return module;
}

/* The last call of a region or task may have become a jump, which returns into the runtime. Its
 * directive is the nearest line that is known. */
static uint64_t site_of_directive(const struct tlog_thread *thread)
{
    const struct tlog_openmp_thread *own = &thread->openmp;
    for (uint32_t depth = own->depth; depth > 0; depth--) {
        const struct tlog_openmp_frame *open = &own->frames[depth];
        if ((open->construct == TLOG_CONSTRUCT_TEAM || open->construct == TLOG_CONSTRUCT_TASK) &&
            open->site)
            return open->site;
    }
    return 0;
}

/* Moves the cursor to the wrapper's caller, and returns the wrapper's stack pointer, or 0. */
static uint64_t leave_wrapper(struct tlog_cursor *cursor, tlog_return_word *return_word)
{
    for (int step = 0; step < MOST_OTHER_FRAMES; step++) {
        uint64_t stack_pointer = tlog_cursor_stack_pointer(cursor);
        if (tlog_unwind_step(cursor) != TLOG_UNWIND_CALLER)
            break;
        if (cursor->homes[TLOG_RETURN_ADDRESS] == (uintptr_t)return_word)
            return stack_pointer;
    }
    return 0;
}

/* The word past the end of a coroutine's stack is arbitrary, and may be unmapped next time. */
static void drop_words_past_the_end(struct tlog_stack_words *needed, size_t sound,
                                    tlog_return_word *return_word)
{
    if (needed->count > needed->capacity)
        return;
    uintptr_t last = sound ? (uintptr_t)needed->words[sound - 1].address : (uintptr_t)return_word;
    while (sound < needed->count &&
           (uintptr_t)needed->words[sound].address / TLOG_PAGE_SIZE == last / TLOG_PAGE_SIZE)
        sound++;
    needed->count = sound;
}

static void walk(struct tlog_thread *thread, struct tlog_stack *stack, struct tlog_cursor *cursor,
                 tlog_return_word *return_word)
{
    struct tlog_stack_summary *summary = &stack->summary;
    /* Several frames of an interpreter become one line of a script. */
    const unsigned most = summary->ambiguities & TLOG_AMBIGUITY_PYTHON
                              ? TLOG_MAX_CALL_PATH
                              : tlog_run.settings.call_path;
    size_t sound_words = 0;
    for (unsigned step = 0; step < most + MOST_OTHER_FRAMES; step++) {
        struct tlog_module module = tlog_site_note(thread, cursor->pc);
        if (summary->frames > 0 && module.end == 0) {
            drop_words_past_the_end(cursor->needed, sound_words, return_word);
            return;
        }
        if (step == 0 && !thread->is_dry_run &&
            (module.kind == TLOG_MODULE_OPENMP || module.kind == TLOG_MODULE_TRACER))
            summary->ambiguities |= TLOG_AMBIGUITY_DIRECTIVE;
        if (tlog_is_programs_frame(module.kind)) {
            stack->is_cut = most > 0 && summary->frames == most;
            if (stack->is_cut)
                return;
            stack->stack_pointers[summary->frames] = tlog_cursor_stack_pointer(cursor);
            stack->frames[summary->frames++] = cursor->pc;
            summary->hash = tlog_hash(summary->hash, cursor->pc);
            if (most <= 1)
                return;
        }
        sound_words = cursor->needed->count;
        enum tlog_unwind_result result = tlog_unwind_step(cursor);
        summary->is_whole = result == TLOG_UNWIND_OUTERMOST;
        if (result != TLOG_UNWIND_CALLER) {
            drop_words_past_the_end(cursor->needed, sound_words, return_word);
            return;
        }
    }
}

/* The outermost frames of the first thread, _start and libc's, never return. */
enum { START_UP_FRAMES = 2 };

static bool ends_at_process_start(const struct tlog_stack *stack)
{
    extern void *__libc_stack_end; /* NOLINT(bugprone-reserved-identifier) */
    return stack->word_count >= START_UP_FRAMES &&
           (uintptr_t)__libc_stack_end - (uintptr_t)stack->words[stack->word_count - 1].address <
               64;
}

void tlog_stack_unwind(struct tlog_thread *thread, struct tlog_stack *stack,
                       tlog_return_word *return_word)
{
    stack->summary = (struct tlog_stack_summary){
        .ambiguities = tlog_run.settings.check_paths ? TLOG_AMBIGUITY_CHECK : 0};
    if (tlog_python_is_known() && tlog_run.settings.call_path > 0)
        stack->summary.ambiguities |= TLOG_AMBIGUITY_PYTHON;
    stack->is_cut = false;
    struct tlog_cursor cursor;
    tlog_unwind_from_here(&cursor, &stack->cache);
    uint64_t lowest = leave_wrapper(&cursor, return_word);
    if (!lowest)
        cursor = (struct tlog_cursor){.pc = *return_word, .cache = &stack->cache};
    struct tlog_stack_words needed = {stack->words, sizeof stack->words / sizeof *stack->words, 0};
    cursor.needed = &needed;
    walk(thread, stack, &cursor, return_word);
    /* Programs such as LAMMPS link an interpreter, and call MPI without it. */
    if (stack->summary.ambiguities & TLOG_AMBIGUITY_PYTHON && stack->summary.is_whole &&
        !tlog_python_is_among(stack->frames, stack->summary.frames))
        stack->summary.ambiguities &= (uint8_t)~TLOG_AMBIGUITY_PYTHON;

    /* Words below the wrapper's frame, or in a register, cannot be compared at the next call. */
    stack->word_count = 0;
    while (stack->word_count < needed.count && stack->word_count < needed.capacity &&
           (uintptr_t)stack->words[stack->word_count].address >= lowest)
        stack->word_count++;
    if (stack->word_count < needed.count)
        stack->summary.ambiguities |= TLOG_AMBIGUITY_REGISTERS;
    else if (stack->summary.is_whole && ends_at_process_start(stack))
        stack->word_count -= START_UP_FRAMES;
}

uint64_t tlog_stack_disambiguate(struct tlog_thread *thread, struct tlog_stack *scratch,
                                 tlog_return_word *return_word,
                                 const struct tlog_stack_summary *known)
{
    uint64_t key = known->ambiguities & TLOG_AMBIGUITY_DIRECTIVE ? site_of_directive(thread) : 0;
    if (known->ambiguities & TLOG_AMBIGUITY_PYTHON)
        key ^= tlog_python_stack_key();
    if (known->ambiguities & TLOG_AMBIGUITY_REGISTERS) {
        tlog_leave_fast_path(thread);
        tlog_stack_unwind(thread, scratch, return_word);
        key = tlog_hash(key, scratch->summary.hash + scratch->is_cut);
    }
    return key;
}

static uint64_t define_path(struct tlog_thread *thread, const uint64_t *frames, size_t count,
                            bool is_cut)
{
    uint64_t id = tlog_hash(thread->sites.unloads, is_cut);
    for (size_t index = 0; index < count; index++)
        id = tlog_hash(id, frames[index]);
    id |= TLOG_SITE_IS_PATH;
    uint64_t *known = &thread->sites.paths[id % TLOG_KNOWN_PATHS];
    if (*known != id)
        tlog_ring_define(&thread->ring,
                         (struct tlog_record){.kind = TLOG_RECORD_CALL_PATH, .flags = is_cut}, &id,
                         sizeof id, frames, count * sizeof *frames);
    *known = id;
    return id;
}

static bool define_python_frame(void *thread, const void *payload, size_t size)
{
    tlog_ring_define(&((struct tlog_thread *)thread)->ring,
                     (struct tlog_record){.kind = TLOG_RECORD_PYTHON_FRAME}, payload, size, NULL,
                     0);
    return true;
}

uint64_t tlog_stack_define(struct tlog_thread *thread, struct tlog_stack *stack)
{
    size_t count = stack->summary.frames, most = tlog_run.settings.call_path;
    uint64_t *path = stack->path + 1;
    bool is_cut = stack->is_cut;
    if (stack->summary.ambiguities & TLOG_AMBIGUITY_PYTHON) {
        stack->python.define = define_python_frame;
        stack->python.context = thread;
        struct tlog_native_stack native = {stack->frames, stack->stack_pointers, count};
        count = tlog_python_merge(&stack->python, native, path, most, &is_cut);
    } else {
        memcpy(path, stack->frames, count * sizeof *path);
    }
    if (stack->summary.ambiguities & TLOG_AMBIGUITY_DIRECTIVE) {
        *--path = site_of_directive(thread);
        count = *path ? count + 1 : 0;
        tlog_site_note(thread, *path);
    }
    if (count == 0 || most <= 1)
        return count ? *path : 0;
    return define_path(thread, path, count < most ? count : most, is_cut || count > most);
}
