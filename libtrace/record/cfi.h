/* Reads a module's unwind tables (.eh_frame), which say where each instruction's function keeps its
 * caller's registers. Nothing here locks or allocates, so a signal handler may use it. */
#ifndef TLOG_RECORD_CFI_H
#define TLOG_RECORD_CFI_H

#include "libtrace/record/peek.h"

/* DWARF's numbers. Only the registers on which a caller's frame can depend are followed. */
#if defined(__x86_64__)
enum { TLOG_REGISTERS = 17, TLOG_STACK_POINTER = 7, TLOG_RETURN_ADDRESS = 16, TLOG_FOLLOWED = 7 };
static const uint8_t tlog_followed[TLOG_FOLLOWED] = {TLOG_RETURN_ADDRESS, 6, 3, 12, 13, 14, 15};
#else
enum { TLOG_REGISTERS = 32, TLOG_STACK_POINTER = 31, TLOG_RETURN_ADDRESS = 30, TLOG_FOLLOWED = 2 };
static const uint8_t tlog_followed[TLOG_FOLLOWED] = {TLOG_RETURN_ADDRESS, 29};
#endif

enum tlog_rule_kind {
    TLOG_RULE_SAME,       /* the function has not changed it */
    TLOG_RULE_UNDEFINED,  /* it is lost; so is the return address of the outermost frame */
    TLOG_RULE_OFFSET,     /* it is saved at the CFA plus `value` */
    TLOG_RULE_REGISTER,   /* it is in the register `from`; the CFA is that plus `value` */
    TLOG_RULE_EXPRESSION, /* `value` bytes from the table's start; gives its address, or the CFA */
};

struct tlog_rule {
    int32_t value;
    uint8_t kind;
    uint8_t from;
};

/* The CFA (canonical frame address) is the caller's stack pointer. */
struct tlog_frame_rules {
    struct tlog_rule cfa;
    struct tlog_rule saved[TLOG_FOLLOWED];
    const uint8_t *table;
    bool returns_from_signal;
};

/* False if no table covers the instruction. */
bool tlog_cfi_find(uint64_t instruction, struct tlog_peek *peek, struct tlog_frame_rules *rules);

/* These read a number of DWARF's, and move past it. */
uint64_t tlog_cfi_unsigned(const uint8_t **at);
int64_t tlog_cfi_signed(const uint8_t **at);
uint64_t tlog_cfi_fixed(const uint8_t **at, size_t size);

#endif
