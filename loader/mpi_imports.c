#include "loader/mpi_imports.h"

#include "libtrace/record/bindings.h"
#include "loader/entries.h"
#include "loader/mpi_library.h"

enum { BY_MPI_NAME = 1, BY_PMPI_NAME = 2 };

struct imports {
    uint8_t names[TLOG_ENTRY_COUNT];
    uint8_t all_names;
    bool has_both_names; /* of one function */
    bool traces_pmpi;
};

static void note_import(const struct tlog_object *object, const struct tlog_slot *slot,
                        void *context)
{
    (void)object;
    struct imports *imports = context;
    const struct tlog_entry *entry = tlog_find_entry(slot->name);
    if (!entry)
        return;
    uint8_t *names = &imports->names[entry - tlog_entries];
    *names |= *slot->name == 'P' ? BY_PMPI_NAME : BY_MPI_NAME;
    imports->all_names |= *names;
    imports->has_both_names |= *names == (BY_MPI_NAME | BY_PMPI_NAME);
}

static bool is_part_of_mpi_or_tlog(const struct tlog_object *object)
{
    static const char *const prefixes[] = {"mca_", "libmca_", "libopen_mpi", "tlog-"};
    for (size_t index = 0; index < sizeof prefixes / sizeof *prefixes; index++)
        if (tlog_file_name_starts(object->name, prefixes[index]))
            return true;
    return tlog_is_mpi_library(object);
}

/* Fortran's bindings, tools and a program's own wrappers pass its calls on by their PMPI names. But
 * other code that uses both names of a function means to keep some calls from all tools. */
static bool passes_calls_on(const struct tlog_object *object, const struct imports *imports)
{
    if (is_part_of_mpi_or_tlog(object))
        return false;
    if (tlog_is_fortran_binding(object->name) || !imports->has_both_names)
        return true;
    for (size_t index = 0; index < TLOG_ENTRY_COUNT; index++)
        if (tlog_object_function(object, tlog_entry_name(&tlog_entries[index])))
            return true;
    return false;
}

static void bind_import(const struct tlog_object *object, const struct tlog_slot *slot,
                        void *context)
{
    const struct imports *imports = context;
    const struct tlog_entry *entry = tlog_find_entry(slot->name);
    if (!entry)
        return;
    tlog_any_function *bound = __atomic_load_n(slot->address, __ATOMIC_RELAXED);
    if (!entry->real) {
        /* A serial library keeps its own stub of MPI, even once the program has loaded a real one.
         */
        tlog_any_function *stub = tlog_find_stub_function(slot->name);
        if (stub)
            tlog_object_redirect(object, slot->address, stub);
        /* mpi4py imports weakly what only some MPIs have, and calls whatever was found. */
        else if (slot->is_weak && bound == entry->exported && !tlog_find_function(slot->name))
            tlog_object_redirect(object, slot->address, NULL);
    } else if (*slot->name != 'P') {
        /* It bypasses our entry points: MPI precedes us in the search order, or RTLD_DEEPBIND was
         * used. */
        if (bound == entry->real && !is_part_of_mpi_or_tlog(object))
            tlog_object_redirect(object, slot->address, entry->traced);
    } else if (imports->traces_pmpi) {
        /* Until its first call, a lazy slot leads back into its own object. */
        bool is_lazy = slot->is_import && tlog_object_holds(object, (const void *)bound);
        if (bound == entry->real || (is_lazy && !entry->has_moved_pmpi))
            tlog_object_redirect(object, slot->address, entry->traced);
    } else if (entry->has_moved_pmpi) {
        tlog_object_redirect(object, slot->address, entry->real);
    }
}

void tlog_bind_mpi_imports(const struct tlog_object *object)
{
    /* What the loader has bound for a second MPI stays as it is. */
    const struct tlog_object *library = tlog_mpi_library();
    if (tlog_is_mpi_library(object) && library && library->segments != object->segments)
        return;
    struct imports imports = {0};
    tlog_object_visit_slots(object, note_import, &imports);
    if (!imports.all_names)
        return;
    imports.traces_pmpi = imports.all_names & BY_PMPI_NAME && passes_calls_on(object, &imports);
    tlog_object_visit_slots(object, bind_import, &imports);
}
