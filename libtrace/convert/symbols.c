#include "libtrace/convert/symbols.h"

#include "libtrace/convert/binary.h"
#include "libtrace/convert/system.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Each holds up to three descriptors. */
enum { MOST_OPEN_BINARIES = 24 };

uint32_t symbols_add_binary(struct symbols *symbols, const struct tlog_module_definition *module,
                            const void *build_id, const char *path)
{
    struct tlog_module_definition unplaced = {.file_size = module->file_size,
                                              .modified_ns = module->modified_ns,
                                              .build_id_size = module->build_id_size};
    struct bytes key = {0};
    bytes_add(&key, &unplaced, sizeof unplaced);
    bytes_add(&key, build_id, module->build_id_size);
    bytes_add_text(&key, path);
    uint32_t id = table_add(&symbols->binaries, key.failed ? NULL : key.data, key.size);
    bytes_free(&key);
    return id;
}

static struct binary_identity identity_of(const struct symbols *symbols, uint32_t id)
{
    const struct tlog_module_definition *module = symbols->binaries.entries[id].key;
    const unsigned char *build_id = (const unsigned char *)(module + 1);
    return (struct binary_identity){(const char *)build_id + module->build_id_size, build_id,
                                    module->build_id_size, module->file_size, module->modified_ns};
}

static void close_binaries(struct symbols *symbols)
{
    for (uint32_t id = 0; id < symbols->binaries.count; id++)
        if (symbols->binaries.entries[id].owned)
            binary_close(symbols->binaries.entries[id].owned);
    symbols->open_binaries = 0;
}

static const struct binary *opened(struct symbols *symbols, uint32_t id)
{
    struct table_entry *entry = &symbols->binaries.entries[id];
    if (!entry->owned)
        entry->owned = calloc(1, sizeof(struct binary));
    struct binary *binary = entry->owned;
    if (binary && !binary->tried) {
        if (symbols->open_binaries == MOST_OPEN_BINARIES)
            close_binaries(symbols);
        struct binary_identity identity = identity_of(symbols, id);
        binary_open(binary, &identity);
        symbols->open_binaries++;
    }
    return binary;
}

static bool find_unit(Dwarf *dwarf, Dwarf_Addr address, Dwarf_Die *unit)
{
    if (dwarf_addrdie(dwarf, address, unit))
        return true;
    /* Clang writes no index of addresses. */
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, unit, NULL) == 0;)
        if (unit->addr && dwarf_haspc(unit, address) > 0)
            return true;
    return false;
}

/* gfortran loses the line of some calls to mpi_f08, and gives them that of the procedure's first
 * statement, where no call can stand. */
static bool is_lost_fortran_line(Dwarf_Die *unit, Dwarf_Addr address, int line)
{
    int language = dwarf_srclang(unit);
    if (language != DW_LANG_Fortran90 && language != DW_LANG_Fortran95 &&
        language != DW_LANG_Fortran03 && language != DW_LANG_Fortran08)
        return false;
    Dwarf_Die *scopes = NULL;
    int count = dwarf_getscopes(unit, address, &scopes);
    bool lost = false;
    for (int index = 0; index < count; index++) {
        int tag = dwarf_tag(&scopes[index]), first_line = 0;
        if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine)
            lost |= dwarf_decl_line(&scopes[index], &first_line) == 0 && first_line == line;
    }
    free(scopes);
    return lost;
}

/* Several rows may share a function's first address. The first is its own, and the others are of
 * code that was inlined there. */
static Dwarf_Line *first_row_at(Dwarf_Die *unit, Dwarf_Addr address)
{
    Dwarf_Lines *rows;
    size_t count = 0;
    if (dwarf_getsrclines(unit, &rows, &count) != 0)
        return NULL;
    for (size_t index = 0; index < count; index++) {
        Dwarf_Line *row = dwarf_onesrcline(rows, index);
        Dwarf_Addr at;
        bool ends = false;
        if (dwarf_lineaddr(row, &at) == 0 && at == address &&
            dwarf_lineendsequence(row, &ends) == 0 && !ends)
            return row;
    }
    return NULL;
}

/* Returns the line, or 0. */
static uint32_t find_line(Dwfl_Module *module, Dwarf_Addr address, bool is_entry, struct path *file)
{
    Dwarf_Addr bias;
    Dwarf_Die unit;
    Dwarf *dwarf = dwfl_module_getdwarf(module, &bias);
    if (!dwarf || !find_unit(dwarf, address - bias, &unit))
        return 0;
    Dwarf_Line *row =
        is_entry ? first_row_at(&unit, address - bias) : dwarf_getsrc_die(&unit, address - bias);
    const char *name = row ? dwarf_linesrc(row, NULL, NULL) : NULL;
    int line = 0;
    if (!name || dwarf_lineno(row, &line) != 0 || line <= 0 ||
        (!is_entry && is_lost_fortran_line(&unit, address - bias, line)))
        return 0;
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
    if (name[0] != '/' && folder && folder[0] == '/')
        path_format(file, "%s/%s", folder, name);
    else
        path_format(file, "%s", name);
    return (uint32_t)line;
}

/* Returns text from malloc, or NULL. The C++ library is not linked, so as to keep it out of C jobs.
 */
static char *demangle(const char *name)
{
    if (strncmp(name, "_Z", 2) != 0)
        return NULL;
    char *(*function)(const char *, char *, size_t *, int *) = NULL;
    void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL | RTLD_NOLOAD);
    *(void **)&function = dlsym(library ? library : RTLD_DEFAULT, "__cxa_demangle");
    int status;
    char *plain = function ? function(name, NULL, NULL, &status) : NULL;
    if (library)
        dlclose(library);
    return plain;
}

static bool find_function(Dwfl_Module *module, Dwarf_Addr address, struct path *function,
                          GElf_Off *offset)
{
    GElf_Sym symbol;
    const char *name = dwfl_module_addrinfo(module, address, offset, &symbol, NULL, NULL, NULL);
    /* In a stripped file, the nearest symbol may belong to another function. */
    if (!name || *offset >= symbol.st_size)
        return false;
    char *plain = demangle(name);
    path_format(function, "%.*s", TLOG_MAX_NAME, plain ? plain : name);
    free(plain);
    return true;
}

static struct place *make_place(uint32_t line, const char *file, const char *function)
{
    size_t file_size = strlen(file) + 1;
    size_t function_size = strlen(function) + 1;
    struct place *place = malloc(sizeof *place + file_size + function_size);
    if (place) {
        char *texts = (char *)(place + 1);
        *place = (struct place){line, memcpy(texts, file, file_size),
                                memcpy(texts + file_size, function, function_size)};
    }
    return place;
}

static struct place *look_up(struct symbols *symbols, uint32_t id, uint64_t address)
{
    const struct binary *binary = opened(symbols, id);
    struct path file;
    struct path function = {""};
    if (binary && binary->module) {
        /* The return address may already belong to the next line. */
        Dwarf_Addr call = address - 1 + binary->bias;
        GElf_Off offset;
        bool named = find_function(binary->module, call, &function, &offset);
        uint32_t line = find_line(binary->module, call, named && offset == 0, &file);
        if (line)
            return make_place(line, file.text, function.text);
        if (named)
            return make_place(0, path_format(&file, "%s+0x%" PRIx64, function.text, offset + 1),
                              "");
    }
    const char *path = identity_of(symbols, id).path;
    const char *slash = strrchr(path, '/');
    return make_place(0, path_format(&file, "%s+0x%" PRIx64, slash ? slash + 1 : path, address),
                      "");
}

const struct place *symbols_find(struct symbols *symbols, uint32_t binary, uint64_t address)
{
    uint64_t key[2] = {binary, address};
    uint32_t id = table_add(&symbols->places, key, sizeof key);
    if (id == NO_ID)
        return NULL;
    struct table_entry *entry = &symbols->places.entries[id];
    if (!entry->owned)
        entry->owned = look_up(symbols, binary, address);
    return entry->owned;
}

void symbols_free(struct symbols *symbols)
{
    close_binaries(symbols);
    table_free_owned(&symbols->binaries);
    table_free_owned(&symbols->places);
}
