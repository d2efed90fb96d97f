/* The dynamic tables of a loaded program or library. Nothing here calls the loader, so it is safe
 * in dl_iterate_phdr's callback and while a library starts up. */
#ifndef TLOG_LOADER_OBJECTS_H
#define TLOG_LOADER_OBJECTS_H

#include "loader/tracer.h"

#include <link.h>
#include <stdbool.h>

struct tlog_object {
    const char *name; /* empty for the program */
    uintptr_t base;
    const ElfW(Phdr) * segments;
    size_t segment_count;
    uintptr_t read_only_start;
    uintptr_t read_only_end;
    uintptr_t tags[DT_NUM];
    uintptr_t gnu_hash;
    uintptr_t versions;
    size_t nameless_relocations; /* they come first, and are most of all */
};

struct tlog_object tlog_object_of(const struct dl_phdr_info *info);
bool tlog_object_holds(const struct tlog_object *object, const void *address);
/* The folders in which it was told to look for libraries, with colons between; or NULL. */
const char *tlog_object_run_path(const struct tlog_object *object);
/* The default version of what the object itself defines, or NULL. */
const ElfW(Sym) * tlog_object_symbol(const struct tlog_object *object, const char *name);
tlog_any_function *tlog_object_function(const struct tlog_object *object, const char *name);

/* Between these two, a symbol can be made to lead elsewhere in all later look-ups. NULL hides it.
 */
bool tlog_object_unlock_symbols(const struct tlog_object *object);
void tlog_object_move_symbol(const struct tlog_object *object, const char *name,
                             tlog_any_function *target);
void tlog_object_lock_symbols(const struct tlog_object *object);

/* A word that the dynamic loader fills with a symbol's address, such as an entry of the GOT. */
struct tlog_slot {
    const char *name;
    tlog_any_function **address;
    bool is_import; /* the object does not define the symbol itself */
    bool is_weak;
};

void tlog_object_visit_slots(const struct tlog_object *object,
                             void (*visit)(const struct tlog_object *object,
                                           const struct tlog_slot *slot, void *context),
                             void *context);
void tlog_object_redirect(const struct tlog_object *object, tlog_any_function **slot,
                          tlog_any_function *target);

#endif
