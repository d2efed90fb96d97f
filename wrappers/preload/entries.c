/* Each entry point is one jump, which keeps the return address. It passes whole machine words, so
 * that the handles of any MPI come through unharmed. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("O2", "optimize-sibling-calls")
#endif

#include "wrappers/preload/entries.h"

#include "wrappers/preload/loader.h"

#include <stdlib.h>
#include <string.h>

#define TLOG_ENTRY(index, name, parameters, arguments)                                             \
    static int first_##name parameters;                                                            \
    static int(*target_##name) parameters = first_##name;                                          \
    static int first_##name parameters                                                             \
    {                                                                                              \
        __typeof__(target_##name) target = (__typeof__(target))tlog_find_target(index, #name);     \
        __atomic_store_n(&target_##name, target, __ATOMIC_RELEASE);                                \
        return target arguments;                                                                   \
    }                                                                                              \
    static int entry_##name parameters                                                             \
    {                                                                                              \
        return __atomic_load_n(&target_##name, __ATOMIC_ACQUIRE) arguments;                        \
    }                                                                                              \
    TLOG_EXPORT int name parameters __attribute__((alias("entry_" #name)));
#include "wrappers/generated/entries.inc"
#undef TLOG_ENTRY

static const struct entry {
    char name[40];
    tlog_any_function *function;
} entries[] = {
#define TLOG_ENTRY(index, name, parameters, arguments) {#name, (tlog_any_function *)entry_##name},
#include "wrappers/generated/entries.inc"
};

static int compare_name(const void *name, const void *entry)
{
    return strcmp(name, ((const struct entry *)entry)->name);
}

tlog_any_function *tlog_find_entry(const char *name)
{
    const struct entry *entry =
        bsearch(name, entries, sizeof entries / sizeof *entries, sizeof *entries, compare_name);
    return entry ? entry->function : NULL;
}
