#include "wrappers/preload/symbols.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

struct nth_object {
    int remaining;
    char name[PATH_MAX];
};

const char *tlog_file_of(const void *address)
{
    Dl_info info;
    return dladdr(address, &info) && info.dli_fname ? info.dli_fname : "";
}

static int copy_nth_name(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct nth_object *wanted = context;
    if (wanted->remaining-- > 0)
        return 0;
    snprintf(wanted->name, sizeof wanted->name, "%s", object->dlpi_name);
    return 1;
}

static bool is_foreign(const void *symbol)
{
    return symbol && strcmp(tlog_file_of(symbol), tlog_file_of((void *)is_foreign)) != 0;
}

void *tlog_find_symbol(const char *name)
{
    void *symbol = dlsym(RTLD_NEXT, name);
    /* Python loads MPI with RTLD_LOCAL. dlopen must not be called from the loader's callback. */
    for (int index = 0; !is_foreign(symbol); index++) {
        struct nth_object object = {.remaining = index};
        if (!dl_iterate_phdr(copy_nth_name, &object)) {
            symbol = NULL;
            break;
        }
        void *library = dlopen(*object.name ? object.name : NULL, RTLD_LAZY | RTLD_NOLOAD);
        symbol = library ? dlsym(library, name) : NULL;
        if (library)
            dlclose(library);
    }
    /* The program must not find our failures. */
    dlerror();
    return symbol;
}
