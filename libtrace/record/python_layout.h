/* The interpreter in this process, and where it keeps what a call path needs. */
#ifndef TLOG_RECORD_PYTHON_LAYOUT_H
#define TLOG_RECORD_PYTHON_LAYOUT_H

#include "libtrace/format/hash.h"
#include "libtrace/format/hints.h"
#include "libtrace/record/python.h"

/* Offsets in bytes, under the names of CPython's headers. 0 where a version has no such field. */
struct tlog_python_layout {
    uint64_t interpreters_head, next_interpreter, threads_head, next_thread, thread_id;
    /* `current_frame` is in the thread state, except in 3.11 and 3.12, where it is in the cframe.
     * A cframe lies on the C stack, one for each run of the bytecode loop. */
    uint64_t cframe, previous_cframe, current_frame;
    uint64_t previous, code, instruction, owner, tlbc_index;
    uint64_t filename, name, linetable, firstlineno, bytecode, tlbc;
    uint64_t type, type_name, bytes_size, bytes_data;
    uint64_t string_state, string_length, ascii_size;
};

struct tlog_python_range {
    uint64_t start;
    uint64_t end;
};

enum { TLOG_PYTHON_GENERATIONS = 4096 };

struct tlog_python {
    int minor; /* of version 3 */
    bool is_free_threaded;
    bool has_own_file; /* and so is not linked into the user's program */
    bool is_program;   /* and so not embedded in one */
    struct tlog_python_range module;
    struct tlog_python_range bytecode_loop;
    uint64_t runtime;
    uint64_t code_type;
    void *(*thread_state)(void);
    int (*is_finalizing)(void);
    struct tlog_python_layout at;
    char name[32];
    /* By address, these count freed code objects, as new code soon has the address of old. */
    uint32_t generations[TLOG_PYTHON_GENERATIONS];
};

extern TLOG_HIDDEN struct tlog_python tlog_python;

static inline bool tlog_python_range_has(struct tlog_python_range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

static inline uint32_t *tlog_python_generation(uint64_t code)
{
    return &tlog_python.generations[(code * TLOG_HASH_MULTIPLIER >> 40) % TLOG_PYTHON_GENERATIONS];
}

/* A guarded read of up to 8 bytes. If it fails, it gives 0 and sets memory->failed. */
uint64_t tlog_python_read(struct tlog_python_memory *memory, uint64_t address, size_t size);

/* Describes the line that `frame` is at, and returns the definition's size; 0 if it is no line of
 * the program's. */
size_t tlog_python_describe(struct tlog_python_memory *memory, uint64_t frame, uint64_t code,
                            uint64_t instruction, struct tlog_python_definition *definition);

#endif
