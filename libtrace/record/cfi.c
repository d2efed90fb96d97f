#include "libtrace/record/cfi.h"

#include "libtrace/record/modules.h"

#include <dwarf.h>
#include <string.h>

enum { MOST_REMEMBERED_STATES = 4 };

/* What a CIE (common information entry) says for all of its functions. */
struct common {
    uint64_t code_unit;
    int64_t data_unit;
    uint8_t address_encoding;
    bool has_extras;
    const uint8_t *program;
    const uint8_t *end;
};

uint64_t tlog_cfi_unsigned(const uint8_t **at)
{
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << shift % 64;
        if (byte < 0x80)
            return value;
    }
}

int64_t tlog_cfi_signed(const uint8_t **at)
{
    const uint8_t *start = *at;
    uint64_t value = tlog_cfi_unsigned(at);
    size_t bits = 7 * (size_t)(*at - start);
    return (int64_t)(bits < 64 && (*at)[-1] & 0x40 ? value | UINT64_MAX << bits : value);
}

uint64_t tlog_cfi_fixed(const uint8_t **at, size_t size)
{
    uint64_t value = 0;
    for (size_t byte = 0; byte < size; byte++)
        value |= (uint64_t) * (*at)++ << 8 * byte;
    return value;
}

/* Only lengths are used, so the base of an address does not matter. */
static uint64_t read_encoded(const uint8_t **at, uint8_t encoding)
{
    switch (encoding & 7) {
    case DW_EH_PE_uleb128:
        return tlog_cfi_unsigned(at);
    case DW_EH_PE_udata2:
        return tlog_cfi_fixed(at, 2);
    case DW_EH_PE_udata4:
        return tlog_cfi_fixed(at, 4);
    default:
        return tlog_cfi_fixed(at, 8);
    }
}

/* Returns the entry of the last function that starts at or before the instruction, or NULL. */
static const uint8_t *find_function(const uint8_t *table, uint64_t instruction,
                                    struct tlog_peek *peek, uint64_t *start)
{
    /* All linkers write this form. The check also tells a table that has been unloaded. */
    static const uint8_t form[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                   DW_EH_PE_datarel | DW_EH_PE_sdata4};
    struct {
        uint8_t form[4];
        int32_t entries;
        uint32_t count;
    } head;
    if (!tlog_peek(peek, (uintptr_t)table, &head, sizeof head) ||
        memcmp(head.form, form, sizeof form) != 0)
        return NULL;
    const struct {
        int32_t start;
        int32_t entry;
    } *rows = (const void *)(table + sizeof head);
    int64_t wanted = (int64_t)(instruction - (uintptr_t)table);
    uint32_t low = 0;
    for (uint32_t high = head.count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (rows[middle].start <= wanted)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return NULL;
    *start = (uintptr_t)table + (uint64_t)rows[low - 1].start;
    return table + rows[low - 1].entry;
}

static bool read_common(const uint8_t *at, struct common *common, struct tlog_frame_rules *rules)
{
    uint64_t length = tlog_cfi_fixed(&at, 4);
    *common = (struct common){.end = at + length};
    if (length == UINT32_MAX || tlog_cfi_fixed(&at, 4) != 0)
        return false;
    uint8_t version = *at++;
    const char *letters = (const char *)at;
    at += strlen(letters) + 1;
    common->code_unit = tlog_cfi_unsigned(&at);
    common->data_unit = tlog_cfi_signed(&at);
    if ((version != 1 && version != 3) || *at++ != TLOG_RETURN_ADDRESS)
        return false;
    common->has_extras = *letters == 'z';
    uint64_t extras = common->has_extras ? tlog_cfi_unsigned(&at) : 0;
    common->program = at + extras;
    for (letters += common->has_extras; *letters; letters++) {
        if (*letters == 'R') {
            common->address_encoding = *at++;
        } else if (*letters == 'L') {
            at++;
        } else if (*letters == 'P') {
            uint8_t encoding = *at++;
            read_encoded(&at, encoding);
        } else if (*letters == 'S') {
            rules->returns_from_signal = true;
        } else if (*letters != 'B') {
            return false;
        }
    }
    return true;
}

struct machine {
    const struct common *common;
    uint64_t location;
    struct tlog_frame_rules *rules;
    struct tlog_frame_rules initial;
    struct tlog_frame_rules remembered[MOST_REMEMBERED_STATES];
    int depth;
};

static void set_rule(struct machine *machine, uint64_t number, struct tlog_rule rule)
{
    for (int index = 0; index < TLOG_FOLLOWED; index++)
        if (tlog_followed[index] == number)
            machine->rules->saved[index] = rule;
}

static void save_at(struct machine *machine, uint64_t number, int64_t units)
{
    set_rule(
        machine, number,
        (struct tlog_rule){(int32_t)(units * machine->common->data_unit), TLOG_RULE_OFFSET, 0});
}

static void restore(struct machine *machine, uint64_t number)
{
    for (int index = 0; index < TLOG_FOLLOWED; index++)
        if (tlog_followed[index] == number)
            machine->rules->saved[index] = machine->initial.saved[index];
}

static struct tlog_rule skip_expression(const struct machine *machine, const uint8_t **at)
{
    struct tlog_rule rule = {(int32_t)(*at - machine->rules->table), TLOG_RULE_EXPRESSION, 0};
    uint64_t length = tlog_cfi_unsigned(at);
    *at += length;
    return rule;
}

/* The instructions whose first operand is a register. */
static bool change_register(struct machine *machine, uint8_t code, const uint8_t **at)
{
    const struct tlog_rule lost = {0, TLOG_RULE_UNDEFINED, 0};
    struct tlog_rule *cfa = &machine->rules->cfa;
    uint64_t number = tlog_cfi_unsigned(at);
    switch (code) {
    case DW_CFA_offset_extended:
        save_at(machine, number, (int64_t)tlog_cfi_unsigned(at));
        return true;
    case DW_CFA_offset_extended_sf:
        save_at(machine, number, tlog_cfi_signed(at));
        return true;
    case DW_CFA_restore_extended:
        restore(machine, number);
        return true;
    case DW_CFA_undefined:
        set_rule(machine, number, lost);
        return true;
    case DW_CFA_same_value:
        set_rule(machine, number, (struct tlog_rule){0, TLOG_RULE_SAME, 0});
        return true;
    case DW_CFA_register:
        set_rule(machine, number,
                 (struct tlog_rule){0, TLOG_RULE_REGISTER, (uint8_t)tlog_cfi_unsigned(at)});
        return true;
    case DW_CFA_expression:
        set_rule(machine, number, skip_expression(machine, at));
        return true;
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        tlog_cfi_unsigned(at);
        set_rule(machine, number, lost);
        return number != TLOG_RETURN_ADDRESS;
    case DW_CFA_val_expression:
        skip_expression(machine, at);
        set_rule(machine, number, lost);
        return number != TLOG_RETURN_ADDRESS;
    case DW_CFA_def_cfa:
        *cfa =
            (struct tlog_rule){(int32_t)tlog_cfi_unsigned(at), TLOG_RULE_REGISTER, (uint8_t)number};
        return true;
    case DW_CFA_def_cfa_sf:
        *cfa = (struct tlog_rule){(int32_t)(tlog_cfi_signed(at) * machine->common->data_unit),
                                  TLOG_RULE_REGISTER, (uint8_t)number};
        return true;
    case DW_CFA_def_cfa_register:
        cfa->from = (uint8_t)number;
        return cfa->kind == TLOG_RULE_REGISTER;
    default:
        return false;
    }
}

static bool execute(struct machine *machine, const uint8_t **at)
{
    const struct common *common = machine->common;
    uint8_t code = *(*at)++;
    uint8_t operand = code & 0x3f;
    switch (code & 0xc0 ? code & 0xc0 : code) {
    case DW_CFA_advance_loc:
        machine->location += operand * common->code_unit;
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        machine->location +=
            tlog_cfi_fixed(at, (size_t)1 << (code - DW_CFA_advance_loc1)) * common->code_unit;
        return true;
    case DW_CFA_offset:
        save_at(machine, operand, (int64_t)tlog_cfi_unsigned(at));
        return true;
    case DW_CFA_restore:
        restore(machine, operand);
        return true;
    case DW_CFA_remember_state:
        if (machine->depth == MOST_REMEMBERED_STATES)
            return false;
        machine->remembered[machine->depth++] = *machine->rules;
        return true;
    case DW_CFA_restore_state:
        if (machine->depth == 0)
            return false;
        *machine->rules = machine->remembered[--machine->depth];
        return true;
    case DW_CFA_def_cfa_offset:
        machine->rules->cfa.value = (int32_t)tlog_cfi_unsigned(at);
        return machine->rules->cfa.kind == TLOG_RULE_REGISTER;
    case DW_CFA_def_cfa_offset_sf:
        machine->rules->cfa.value = (int32_t)(tlog_cfi_signed(at) * common->data_unit);
        return machine->rules->cfa.kind == TLOG_RULE_REGISTER;
    case DW_CFA_def_cfa_expression:
        machine->rules->cfa = skip_expression(machine, at);
        return true;
    case DW_CFA_GNU_args_size:
        tlog_cfi_unsigned(at);
        return true;
    case DW_CFA_nop:
    case DW_CFA_GNU_window_save: /* on Arm: the return address is signed from here on */
        return true;
    default:
        return change_register(machine, code, at);
    }
}

static bool run(struct machine *machine, const uint8_t *at, const uint8_t *end,
                uint64_t instruction)
{
    while (at < end && machine->location <= instruction)
        if (!execute(machine, &at))
            return false;
    return true;
}

bool tlog_cfi_find(uint64_t instruction, struct tlog_peek *peek, struct tlog_frame_rules *rules)
{
    struct tlog_module module;
    uint64_t start = 0;
    const uint8_t *at = tlog_module_find(instruction, &module)
                            ? find_function(module.unwind_table, instruction, peek, &start)
                            : NULL;
    if (!at)
        return false;
    *rules = (struct tlog_frame_rules){.table = module.unwind_table};
    uint64_t length = tlog_cfi_fixed(&at, 4);
    const uint8_t *body = at;
    struct common common;
    if (length == UINT32_MAX || !read_common(body - tlog_cfi_fixed(&at, 4), &common, rules))
        return false;
    read_encoded(&at, common.address_encoding);
    if (instruction - start >= read_encoded(&at, common.address_encoding))
        return false;
    uint64_t extras = common.has_extras ? tlog_cfi_unsigned(&at) : 0;

    struct machine machine = {.common = &common, .location = start, .rules = rules};
    if (!run(&machine, common.program, common.end, instruction))
        return false;
    machine.initial = *rules;
    return run(&machine, at + extras, body + length, instruction);
}
