#include "libtrace/record/python_layout.h"

#include "libtrace/record/bindings.h"
#include "libtrace/record/syscall_guard.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct tlog_python tlog_python;
enum tlog_python_state tlog_python_state;

enum { OLDEST = 8, FIRST_WITH_DEBUG_OFFSETS = 13, NEWEST = 15 };

#define OBJECTS                                                                                    \
    .type = 8, .type_name = 24, .bytes_size = 16, .bytes_data = 32, .string_state = 32,            \
    .string_length = 16
#define FRAME_OBJECTS                                                                              \
    OBJECTS, .ascii_size = 48, .current_frame = 24, .previous = 24, .code = 32, .filename = 104,   \
             .name = 112, .linetable = 120, .firstlineno = 40

/* From each version's headers, for 64 bits. Since 3.13 an interpreter lists its own offsets at the
 * start of _PyRuntime, and these are the indexes of the words of that list. */
static const struct tlog_python_layout layouts[NEWEST + 1] = {
    // clang-format off
    [8] = {FRAME_OBJECTS, .instruction = 104},
    [9] = {FRAME_OBJECTS, .instruction = 104},
    [10] = {FRAME_OBJECTS, .instruction = 96, .cframe = 48, .previous_cframe = 8},
    [11] = {OBJECTS, .ascii_size = 48, .cframe = 56, .previous_cframe = 16, .current_frame = 8,
            .previous = 48, .code = 32, .instruction = 56,
            .filename = 112, .name = 128, .linetable = 136, .firstlineno = 72, .bytecode = 184},
    [12] = {OBJECTS, .ascii_size = 40, .cframe = 56, .current_frame = 0,
            .previous = 8, .code = 0, .instruction = 56, .owner = 70,
            .filename = 112, .name = 128, .linetable = 136, .firstlineno = 68, .bytecode = 192},
    [13] = {.interpreters_head = 5, .next_interpreter = 8, .threads_head = 9, .next_thread = 21,
            .thread_id = 24, .current_frame = 23,
            .previous = 29, .code = 30, .instruction = 31, .owner = 33,
            .filename = 35, .name = 37, .linetable = 38, .firstlineno = 39, .bytecode = 43,
            .type = 45, .type_name = 47, .bytes_size = 65, .bytes_data = 66,
            .string_state = 68, .string_length = 69, .ascii_size = 70},
    [14] = {.interpreters_head = 5, .next_interpreter = 8, .threads_head = 9, .next_thread = 24,
            .thread_id = 27, .current_frame = 26,
            .previous = 32, .code = 33, .instruction = 34, .owner = 36, .tlbc_index = 38,
            .filename = 40, .name = 42, .linetable = 43, .firstlineno = 44, .bytecode = 48,
            .tlbc = 49, .type = 51, .type_name = 53, .bytes_size = 75, .bytes_data = 76,
            .string_state = 78, .string_length = 79, .ascii_size = 80},
    [15] = {.interpreters_head = 5, .next_interpreter = 8, .threads_head = 9, .next_thread = 24,
            .thread_id = 30, .current_frame = 26,
            .previous = 40, .code = 41, .instruction = 42, .owner = 44, .tlbc_index = 46,
            .filename = 48, .name = 50, .linetable = 51, .firstlineno = 52, .bytecode = 56,
            .tlbc = 57, .type = 59, .type_name = 61, .bytes_size = 87, .bytes_data = 88,
            .string_state = 90, .string_length = 91, .ascii_size = 92},
    // clang-format on
};

static bool look_up_debug_offsets(void)
{
    const uint64_t *list = (const uint64_t *)tlog_python.runtime;
    if (memcmp(list, "xdebugpy", 8) != 0 || list[1] >> 16 != 0x300U + (unsigned)tlog_python.minor)
        return false;
    tlog_python.is_free_threaded = list[2];
    uint64_t fields[sizeof tlog_python.at / sizeof(uint64_t)];
    memcpy(fields, &tlog_python.at, sizeof fields);
    for (size_t index = 0; index < sizeof fields / sizeof *fields; index++)
        fields[index] = fields[index] ? list[fields[index]] : 0;
    memcpy(&tlog_python.at, fields, sizeof fields);
    return true;
}

/* Builds with Py_TRACE_REFS have a longer head in every object. */
static bool has_usual_objects(void)
{
    struct tlog_python_memory memory = {0};
    uint64_t name = tlog_python_read(&memory, tlog_python.code_type + tlog_python.at.type_name, 8);
    for (size_t index = 0; index < sizeof "code"; index++)
        if (tlog_python_read(&memory, name + index, 1) != (uint64_t) "code"[index])
            return false;
    return true;
}

static void (*free_code)(void *code);

/* The count goes up before and after freeing: a sample may see the object while it is being freed,
 * and without a GIL another thread may reuse its address before this returns. */
static void count_and_free_code(void *code)
{
    uint32_t *generation = tlog_python_generation((uintptr_t)code);
    __atomic_add_fetch(generation, 1, __ATOMIC_RELAXED);
    free_code(code);
    __atomic_add_fetch(generation, 1, __ATOMIC_RELAXED);
}

/* The one thing that is changed in the interpreter. Without it, each call would have to compare
 * the names and line tables of all code on its stack. */
static void watch_code_objects(void)
{
    enum { DEALLOC_AFTER_NAME = 24 };
    void (**tp_dealloc)(void *) =
        (void (**)(void *))(tlog_python.code_type + tlog_python.at.type_name + DEALLOC_AFTER_NAME);
    free_code = *tp_dealloc;
    __atomic_store_n(tp_dealloc, count_and_free_code, __ATOMIC_RELEASE);
}

static bool is_named_python(const char *path)
{
    const char *slash = strrchr(path, '/');
    return strstr(slash ? slash : path, "python");
}

static int find_module(struct dl_phdr_info *object, size_t size, void *function)
{
    (void)size;
    struct tlog_python_range range = {UINT64_MAX, 0};
    for (int index = 0; index < object->dlpi_phnum; index++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[index];
        uint64_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && start < range.start)
            range.start = start;
        if (segment->p_type == PT_LOAD && start + segment->p_memsz > range.end)
            range.end = start + segment->p_memsz;
    }
    if (!tlog_python_range_has(range, (uintptr_t)function))
        return 0;
    tlog_python.module = range;
    tlog_python.has_own_file =
        *object->dlpi_name ? is_named_python(object->dlpi_name) : tlog_python.is_program;
    return 1;
}

static bool learn_cpython(const char *(*get_version)(void))
{
    void *loop = dlsym(RTLD_DEFAULT, "_PyEval_EvalFrameDefault");
    if (!loop)
        return false;
    const char *version = get_version();
    int length = (int)strcspn(version, " ");
    snprintf(tlog_python.name, sizeof tlog_python.name, "Python %.*s", length, version);
    long minor = strncmp(version, "3.", 2) == 0 ? strtol(version + 2, NULL, 10) : 0;
    /* Layouts change until a version's first release candidate. */
    bool is_early = (int)strcspn(version, "ab") < length;
    if (minor < OLDEST || minor > NEWEST || is_early || sizeof(void *) != 8 ||
        __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__)
        return false;
    tlog_python.minor = (int)minor;
    tlog_python.at = layouts[minor];

    tlog_python.runtime = (uintptr_t)dlsym(RTLD_DEFAULT, "_PyRuntime");
    tlog_python.code_type = (uintptr_t)dlsym(RTLD_DEFAULT, "PyCode_Type");
    /* Neither of these needs the GIL. */
    tlog_python.thread_state =
        (void *(*)(void))dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
    tlog_python.is_finalizing =
        (int (*)(void))dlsym(RTLD_DEFAULT, minor < 13 ? "_Py_IsFinalizing" : "Py_IsFinalizing");
    Dl_info file;
    const ElfW(Sym) *symbol = NULL;
    if (!tlog_python.runtime || !tlog_python.code_type || !tlog_python.thread_state ||
        !tlog_python.is_finalizing || !dladdr1(loop, &file, (void **)&symbol, RTLD_DL_SYMENT) ||
        !symbol)
        return false;
    tlog_python.bytecode_loop =
        (struct tlog_python_range){(uintptr_t)loop, (uintptr_t)loop + symbol->st_size};
    if ((minor >= FIRST_WITH_DEBUG_OFFSETS && !look_up_debug_offsets()) || !has_usual_objects())
        return false;
    watch_code_objects();
    return true;
}

static void find(void)
{
    /* The loader keeps a library for as long as the one that looked its symbol up. */
    void *cpython = dlsym(RTLD_DEFAULT, "Py_GetVersion");
    void *pypy = dlsym(RTLD_DEFAULT, "PyPy_GetVersion");
    if (!cpython && !pypy)
        return;
    static char program[PATH_MAX];
    tlog_python.is_program =
        readlink("/proc/self/exe", program, sizeof program - 1) > 0 && is_named_python(program);
    dl_iterate_phdr(find_module, cpython ? cpython : pypy);
    snprintf(tlog_python.name, sizeof tlog_python.name, "%s", cpython ? "this Python" : "PyPy");
    bool is_known = cpython && learn_cpython((const char *(*)(void))cpython);
    __atomic_store_n(&tlog_python_state, is_known ? TLOG_PYTHON_KNOWN : TLOG_PYTHON_UNKNOWN,
                     __ATOMIC_RELEASE);
}

static int is_libpython(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size, (void)context;
    return tlog_file_name_starts(object->dlpi_name, "libpython");
}

void tlog_python_find(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool has_looked;
    /* The holder may wait for the loader's lock, which this thread may hold. */
    if (pthread_mutex_trylock(&lock) != 0)
        return;
    /* dlsym waits for any dlopen and resets dlerror, so spare other programs a second try. */
    if (tlog_python_state == TLOG_PYTHON_NONE &&
        (!has_looked || dl_iterate_phdr(is_libpython, NULL))) {
        struct tlog_syscall_guard guard;
        tlog_syscall_guard_begin(&guard);
        find();
        dlerror();
        tlog_syscall_guard_end(&guard);
    }
    has_looked = true;
    pthread_mutex_unlock(&lock);
}

const char *tlog_python_unknown(void)
{
    return __atomic_load_n(&tlog_python_state, __ATOMIC_ACQUIRE) == TLOG_PYTHON_UNKNOWN
               ? tlog_python.name
               : "";
}
