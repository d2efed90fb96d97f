#include "libtrace/record/unwind.h"

#include "libtrace/format/hash.h"
#include "libtrace/record/modules.h"

#include <dwarf.h>

enum { EXPRESSION_DEPTH = 8 };

static void note_needed(struct tlog_cursor *cursor, uint64_t address, uint64_t value)
{
    struct tlog_stack_words *needed = cursor->needed;
    if (needed && needed->count++ < needed->capacity)
        needed->words[needed->count - 1] = (struct tlog_stack_word){(uint64_t *)address, value};
}

__attribute__((no_sanitize("address", "thread"))) static inline bool
read_word(struct tlog_cursor *cursor, uint64_t address, uint64_t *value)
{
    if (address % sizeof *value)
        return false;
    if (tlog_span_has(cursor->live_stack, address))
        *value = *(const volatile uint64_t *)address;
    else if (!tlog_peek(&cursor->peek, address, value, sizeof *value))
        return false;
    note_needed(cursor, address, *value);
    return true;
}

static bool is_known(const struct tlog_cursor *cursor, uint64_t number)
{
    return number < TLOG_REGISTERS && cursor->known >> number & 1;
}

static inline bool read_register(struct tlog_cursor *cursor, uint64_t number, uint64_t *value)
{
    if (!is_known(cursor, number))
        return false;
    if (cursor->homes[number])
        return read_word(cursor, cursor->homes[number], value);
    *value = cursor->values[number];
    /* The stack pointer follows from the words before it. */
    if (number != TLOG_STACK_POINTER)
        note_needed(cursor, 0, *value);
    return true;
}

static bool combine(uint8_t code, uint64_t *left, uint64_t right)
{
    switch (code) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_shl:
        *left <<= right % 64;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    default:
        return false;
    }
}

/* Knows what compilers write for realigned stacks, linkers for the PLT, and libc for signals.
 * `*value` is the first operand, and then the result. */
static bool evaluate(struct tlog_cursor *cursor, const uint8_t *at, uint64_t *value)
{
    uint64_t stack[EXPRESSION_DEPTH] = {*value};
    uint64_t *top = stack;
    uint64_t length = tlog_cfi_unsigned(&at);
    for (const uint8_t *end = at + length; at < end;) {
        uint8_t code = *at++;
        bool is_sound = true;
        if (top == &stack[EXPRESSION_DEPTH - 1])
            return false;
        if (code >= DW_OP_lit0 && code <= DW_OP_lit31) {
            *++top = code - DW_OP_lit0;
        } else if (code >= DW_OP_breg0 && code <= DW_OP_breg31) {
            is_sound = read_register(cursor, code - DW_OP_breg0, ++top);
            *top += (uint64_t)tlog_cfi_signed(&at);
        } else if (code == DW_OP_const4s) {
            *++top = (uint64_t)(int32_t)tlog_cfi_fixed(&at, 4);
        } else if (code == DW_OP_plus_uconst) {
            *top += tlog_cfi_unsigned(&at);
        } else if (code == DW_OP_deref) {
            is_sound = read_word(cursor, *top, top);
        } else if (top > stack) {
            top--;
            is_sound = code == DW_OP_drop || combine(code, top, top[1]);
        } else {
            is_sound = code == DW_OP_drop;
        }
        if (!is_sound)
            return false;
    }
    *value = *top;
    return true;
}

static void note_pushes(struct tlog_cached_rules *cached)
{
    cached->only_pushes = true;
    cached->pushed = 0;
    for (int index = 0; index < TLOG_FOLLOWED; index++) {
        uint8_t kind = cached->rules.saved[index].kind;
        cached->only_pushes &= kind == TLOG_RULE_OFFSET || kind == TLOG_RULE_SAME;
        cached->pushed |= (uint8_t)((kind == TLOG_RULE_OFFSET) << index);
    }
}

static const struct tlog_cached_rules *find_rules(struct tlog_cursor *cursor)
{
    /* A return address may lie past the end of a function whose last call never returns. */
    uint64_t instruction = cursor->pc - !cursor->is_interrupted;
    uint64_t unloads = tlog_modules_unloads();
    size_t home = instruction * TLOG_HASH_MULTIPLIER >> (64 - TLOG_UNWIND_CACHE_BITS);
    struct tlog_cached_rules *cached = &cursor->cache->entries[home];
    if (cached->instruction != instruction || cached->unloads != unloads) {
        cached->instruction = 0;
        if (!tlog_cfi_find(instruction, &cursor->peek, &cached->rules))
            return NULL;
        note_pushes(cached);
        cached->instruction = instruction;
        cached->unloads = unloads;
    }
    return cached;
}

static bool find_cfa(struct tlog_cursor *cursor, const struct tlog_frame_rules *rules,
                     uint64_t *cfa)
{
    if (rules->cfa.kind == TLOG_RULE_EXPRESSION)
        return evaluate(cursor, rules->table + rules->cfa.value, cfa);
    if (rules->cfa.kind != TLOG_RULE_REGISTER || !read_register(cursor, rules->cfa.from, cfa))
        return false;
    *cfa += (uint64_t)rules->cfa.value;
    return true;
}

/* Saved registers are only located here. Most are never needed, and so are never read. */
static void restore_registers(struct tlog_cursor *cursor, const struct tlog_frame_rules *rules,
                              uint64_t cfa)
{
    uint64_t homes[TLOG_FOLLOWED], values[TLOG_FOLLOWED];
    uint32_t known = 1U << TLOG_STACK_POINTER;
    for (int index = 0; index < TLOG_FOLLOWED; index++) {
        struct tlog_rule rule = rules->saved[index];
        uint8_t from = rule.kind == TLOG_RULE_SAME ? tlog_followed[index] : rule.from;
        bool found = false;
        homes[index] = cfa;
        values[index] = 0;
        if (rule.kind == TLOG_RULE_OFFSET) {
            homes[index] += (uint64_t)rule.value;
            found = true;
        } else if (rule.kind == TLOG_RULE_EXPRESSION) {
            found = evaluate(cursor, rules->table + rule.value, &homes[index]);
        } else if (rule.kind != TLOG_RULE_UNDEFINED && is_known(cursor, from)) {
            homes[index] = cursor->homes[from];
            values[index] = cursor->values[from];
            found = true;
        }
        known |= (uint32_t)found << tlog_followed[index];
    }
    for (int index = 0; index < TLOG_FOLLOWED; index++) {
        cursor->homes[tlog_followed[index]] = homes[index];
        cursor->values[tlog_followed[index]] = values[index];
    }
    cursor->values[TLOG_STACK_POINTER] = cfa;
    cursor->known = known;
}

/* The same, where the other registers stay as they are. */
static void restore_pushed(struct tlog_cursor *cursor, const struct tlog_cached_rules *cached,
                           uint64_t cfa)
{
    uint32_t followed = 0;
#pragma GCC unroll 8
    for (int index = 0; index < TLOG_FOLLOWED; index++)
        followed |= 1U << tlog_followed[index];
    uint32_t known = (cursor->known & followed) | 1U << TLOG_STACK_POINTER;
    for (unsigned left = cached->pushed; left; left &= left - 1) {
        int index = __builtin_ctz(left);
        cursor->homes[tlog_followed[index]] = cfa + (uint64_t)cached->rules.saved[index].value;
        known |= 1U << tlog_followed[index];
    }
    cursor->values[TLOG_STACK_POINTER] = cfa;
    cursor->known = known;
}

enum tlog_unwind_result tlog_unwind_step(struct tlog_cursor *cursor)
{
    const struct tlog_cached_rules *cached =
        cursor->pc >= TLOG_PAGE_SIZE ? find_rules(cursor) : NULL;
    const struct tlog_frame_rules *rules = cached ? &cached->rules : NULL;
    if (rules && rules->saved[0].kind == TLOG_RULE_UNDEFINED)
        return TLOG_UNWIND_OUTERMOST;
    uint64_t cfa = 0, caller = 0;
    if (!rules || !find_cfa(cursor, rules, &cfa))
        return TLOG_UNWIND_LOST;
    /* Only a signal handler may run on another stack than its caller. */
    uint64_t least = tlog_cursor_stack_pointer(cursor) + !cursor->is_interrupted;
    if (cfa < least && !rules->returns_from_signal)
        return TLOG_UNWIND_LOST;
    if (cached->only_pushes)
        restore_pushed(cursor, cached, cfa);
    else
        restore_registers(cursor, rules, cfa);
    if (!read_register(cursor, TLOG_RETURN_ADDRESS, &caller))
        return TLOG_UNWIND_LOST;
    if (caller == 0)
        return TLOG_UNWIND_OUTERMOST;
    /* Arm may sign a return address in its upper bits. */
    cursor->pc = caller & (UINT64_MAX >> 16);
    cursor->is_interrupted = rules->returns_from_signal;
    return TLOG_UNWIND_CALLER;
}

void tlog_unwind_from_signal(struct tlog_cursor *cursor, const ucontext_t *context,
                             struct tlog_unwind_cache *cache)
{
    *cursor = (struct tlog_cursor){.is_interrupted = true, .known = UINT32_MAX, .cache = cache};
#if defined(__x86_64__)
    static const uint8_t places[TLOG_REGISTERS] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (int number = 0; number < TLOG_REGISTERS; number++)
        cursor->values[number] = (uint64_t)context->uc_mcontext.gregs[places[number]];
    cursor->pc = cursor->values[TLOG_RETURN_ADDRESS];
#else
    for (int number = 0; number < TLOG_STACK_POINTER; number++)
        cursor->values[number] = context->uc_mcontext.regs[number];
    cursor->values[TLOG_STACK_POINTER] = context->uc_mcontext.sp;
    cursor->pc = context->uc_mcontext.pc;
#endif
}
