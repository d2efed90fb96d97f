#include "loader/mpi_library.h"

#include "libtrace/record/bindings.h"
#include "loader/abis.h"
#include "loader/entries.h"
#include "loader/new_libraries.h"

enum { LONGEST_VERSION_STRING = 8192 };

static struct tlog_object library;

/* Not by PMPI_Init, which tools such as Darshan define too. */
bool tlog_is_mpi_library(const struct tlog_object *object)
{
    return *object->name && tlog_object_function(object, "PMPI_Comm_rank");
}

bool tlog_is_libtlog(const struct tlog_object *object)
{
    return tlog_object_holds(object, &library);
}

const struct tlog_object *tlog_mpi_library(void)
{
    return library.name ? &library : NULL;
}

static int find_library(struct dl_phdr_info *info, size_t size, void *found)
{
    (void)size;
    struct tlog_object object = tlog_object_of(info);
    if (!tlog_is_mpi_library(&object))
        return 0;
    *(struct tlog_object *)found = object;
    return 1;
}

struct tool_search {
    struct tlog_object own;
    size_t visited;
};

/* Another PMPI tool precedes MPI in the search order. If it follows us, our entry points call it.
 * What is loaded after the start may be private, as a serial stub of MPI is, and is no tool. */
static int find_tools(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct tool_search *search = context;
    struct tlog_object object = tlog_object_of(info), *own = &search->own;
    if (object.segments == library.segments || !tlog_was_loaded_at_start(search->visited++))
        return 1;
    if (tlog_is_libtlog(&object)) {
        *own = object;
        return 0;
    }
    for (struct tlog_entry *entry = tlog_entries; entry < tlog_entries + TLOG_ENTRY_COUNT;
         entry++) {
        tlog_any_function *wrapper = tlog_object_function(&object, tlog_entry_name(entry));
        if (wrapper && own->name && entry->exported_target == entry->traced_target)
            __atomic_store_n(&entry->exported_target, wrapper, __ATOMIC_RELEASE);
        entry->has_other_tool |= wrapper || tlog_object_function(&object, entry->profiling_name);
    }
    return 0;
}

static void note_real_functions(void)
{
    for (struct tlog_entry *entry = tlog_entries; entry < tlog_entries + TLOG_ENTRY_COUNT;
         entry++) {
        entry->real = tlog_object_function(&library, entry->profiling_name);
        entry->has_other_tool = entry->has_moved_pmpi = false;
        __atomic_store_n(&entry->exported_target, entry->traced_target, __ATOMIC_RELEASE);
    }
}

/* A tool may find the PMPI name by dlsym. Otherwise that one stays, to name frames in a crash. */
static void move_symbols(void)
{
    if (!tlog_object_unlock_symbols(&library))
        return;
    for (struct tlog_entry *entry = tlog_entries; entry < tlog_entries + TLOG_ENTRY_COUNT;
         entry++) {
        if (!entry->real)
            continue;
        tlog_object_move_symbol(&library, tlog_entry_name(entry), entry->traced);
        if (entry->has_other_tool)
            tlog_object_move_symbol(&library, entry->profiling_name, entry->traced);
        entry->has_moved_pmpi = entry->has_other_tool;
    }
    tlog_object_lock_symbols(&library);
}

/* Hides our entry points for functions that this MPI lacks: programs such as mpi4py call any that
 * they find. */
static void withdraw_missing_functions(const struct tlog_object *own)
{
    if (!own->name || !tlog_object_unlock_symbols(own))
        return;
    for (const struct tlog_entry *entry = tlog_entries; entry < tlog_entries + TLOG_ENTRY_COUNT;
         entry++)
        if (!entry->real)
            tlog_object_move_symbol(own, tlog_entry_name(entry), NULL);
    tlog_object_lock_symbols(own);
}

bool tlog_mpi_library_refresh(void)
{
    struct tlog_object found = {0};
    dl_iterate_phdr(find_library, &found);
    /* A library that was closed and opened again may have the same address, but its own symbols. */
    if (found.name &&
        tlog_object_function(&found, "MPI_Init") == tlog_find_entry("MPI_Init")->traced)
        return false;
    if (!found.name && !library.name)
        return false;
    library = found;
    note_real_functions();
    if (found.name) {
        struct tool_search search = {0};
        dl_iterate_phdr(find_tools, &search);
        move_symbols();
        withdraw_missing_functions(&search.own);
    }
    return true;
}

/* Uses nothing that takes a handle, as those differ in size. */
const char *tlog_mpi_library_abi(void)
{
    if (tlog_file_name_starts(library.name, "libmpi_abi")) {
        int (*get_abi_version)(int *, int *) =
            (int (*)(int *, int *))tlog_object_function(&library, "PMPI_Abi_get_version");
        int major = 0, minor = 0;
        bool is_known = get_abi_version && get_abi_version(&major, &minor) == 0 && major == 1;
        return is_known ? TLOG_ABI_STANDARD : NULL;
    }
    if (tlog_object_symbol(&library, "ompi_mpi_comm_world"))
        return TLOG_ABI_OPENMPI;
    static char version[LONGEST_VERSION_STRING];
    int length = 0;
    int (*get_version)(char *, int *) =
        (int (*)(char *, int *))tlog_object_function(&library, "PMPI_Get_library_version");
    bool is_mpich =
        get_version && get_version(version, &length) == 0 &&
        (strstr(version, "MPICH") || strstr(version, "MVAPICH") || strstr(version, "Intel(R) MPI"));
    return is_mpich ? TLOG_ABI_MPICH : NULL;
}

struct search {
    const char *name;
    bool skips_start;
    size_t visited;
    tlog_any_function *found;
};

static int search_object(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    if (search->skips_start && tlog_was_loaded_at_start(search->visited++))
        return 0;
    struct tlog_object object = tlog_object_of(info);
    if (*object.name && !tlog_is_libtlog(&object))
        search->found = tlog_object_function(&object, search->name);
    return search->found != NULL;
}

tlog_any_function *tlog_find_function(const char *name)
{
    struct search search = {.name = name};
    dl_iterate_phdr(search_object, &search);
    return search.found;
}

tlog_any_function *tlog_find_stub_function(const char *name)
{
    struct search search = {.name = name, .skips_start = true};
    if (!library.name)
        dl_iterate_phdr(search_object, &search);
    return search.found;
}
