/* Each entry point is one jump, which keeps the return address. It passes whole machine words, so
 * that the handles of any MPI come through unharmed. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("O2", "optimize-sibling-calls")
#endif

#include "loader/entries.h"

#include "loader/loader.h"

#include <stdlib.h>
#include <string.h>

/* Both entry points lead here until the function's first call. */
__attribute__((noinline)) static tlog_any_function *bind(struct tlog_entry *entry,
                                                         tlog_any_function *first)
{
    tlog_any_function *target = tlog_find_target(entry);
    __atomic_store_n(&entry->traced_target, target, __ATOMIC_RELEASE);
    __atomic_compare_exchange_n(&entry->exported_target, &first, target, false, __ATOMIC_RELEASE,
                                __ATOMIC_RELAXED);
    return target;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define JUMP(target, parameters, arguments) return ((int(*) parameters)(target))arguments
/* Relaxed, like the loader's own slots. Any stronger order has GCC copy all arguments. */
#define TARGET(index, field) __atomic_load_n(&tlog_entries[index].field, __ATOMIC_RELAXED)
#define DEFINE(index, name, parameters, arguments)                                                 \
    static int first_##name parameters                                                             \
    {                                                                                              \
        JUMP(bind(&tlog_entries[index], (tlog_any_function *)first_##name), parameters,            \
             arguments);                                                                           \
    }                                                                                              \
    static int traced_##name parameters                                                            \
    {                                                                                              \
        JUMP(TARGET(index, traced_target), parameters, arguments);                                 \
    }                                                                                              \
    static int exported_##name parameters                                                          \
    {                                                                                              \
        JUMP(TARGET(index, exported_target), parameters, arguments);                               \
    }                                                                                              \
    TLOG_EXPORT int name parameters __attribute__((alias("exported_" #name)));
/* NOLINTEND(bugprone-macro-parentheses) */
TLOG_ENTRIES(DEFINE)

#define LIST(index, name, parameters, arguments)                                                   \
    {.exported_target = (tlog_any_function *)first_##name,                                         \
     .traced_target = (tlog_any_function *)first_##name,                                           \
     .exported = (tlog_any_function *)exported_##name,                                             \
     .traced = (tlog_any_function *)traced_##name,                                                 \
     .profiling_name = "P" #name},
struct tlog_entry tlog_entries[TLOG_ENTRY_COUNT] = {TLOG_ENTRIES(LIST)};

static int compare_name(const void *name, const void *entry)
{
    return strcmp(name, tlog_entry_name(entry));
}

struct tlog_entry *tlog_find_entry(const char *name)
{
    name += *name == 'P';
    if (name[0] != 'M' || name[1] != 'P')
        return NULL;
    return bsearch(name, tlog_entries, TLOG_ENTRY_COUNT, sizeof *tlog_entries, compare_name);
}
