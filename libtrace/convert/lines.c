#include "libtrace/convert/lines.h"

#include "libtrace/convert/ranges.h"

#include <dwarf.h>
#include <stdio.h>
#include <stdlib.h>

enum { DEEPEST_DECLARATION = 32 };
#define NO_PARENT SIZE_MAX

/* A function, or anything that may hold one. */
struct declaration {
    Dwarf_Die die;
    size_t parent;
    char *full_name; /* once it has been asked for */
};

/* A compilation unit. Its functions are listed at its first use, as dwarf_getscopes would walk
 * through all of its declarations for each address. */
struct unit {
    Dwarf_Die die;
    bool is_listed;
    struct bytes declarations; /* in the order of the file */
    struct bytes function_ranges;
};

static bool add_ranges_of(Dwarf_Die *die, size_t item, struct bytes *ranges)
{
    size_t before = ranges->size;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        ranges_add(ranges, (struct range){start, end, (uint32_t)item, 0});
    return ranges->size != before;
}

/* Clang writes no index of addresses, so the units themselves are asked. */
void lines_read(struct lines *lines, Dwfl_Module *module)
{
    *lines = (struct lines){0};
    lines->dwarf = dwfl_module_getdwarf(module, &lines->bias);
    struct unit unit = {0};
    for (Dwarf_CU *at = NULL;
         lines->dwarf && dwarf_get_units(lines->dwarf, at, &at, NULL, NULL, &unit.die, NULL) == 0;)
        if (unit.die.addr &&
            add_ranges_of(&unit.die, lines->units.size / sizeof unit, &lines->unit_ranges))
            bytes_add(&lines->units, &unit, sizeof unit);
    if (lines->units.failed)
        lines->unit_ranges.size = 0;
    ranges_sort(&lines->unit_ranges);
}

/* Functions may lie in namespaces, modules, classes and other functions. */
static void list_declarations(struct unit *unit, Dwarf_Die *outer, size_t parent, int depth)
{
    struct declaration found = {.parent = parent};
    if (depth == DEEPEST_DECLARATION || dwarf_child(outer, &found.die) != 0)
        return;
    do {
        int tag = dwarf_tag(&found.die);
        if (tag != DW_TAG_subprogram && tag != DW_TAG_lexical_block && tag != DW_TAG_namespace &&
            tag != DW_TAG_module && tag != DW_TAG_class_type && tag != DW_TAG_structure_type)
            continue;
        size_t index = unit->declarations.size / sizeof found;
        bytes_add(&unit->declarations, &found, sizeof found);
        if (tag == DW_TAG_subprogram)
            add_ranges_of(&found.die, index, &unit->function_ranges);
        list_declarations(unit, &found.die, index, depth + 1);
    } while (dwarf_siblingof(&found.die, &found.die) == 0);
}

static bool find_function(struct unit *unit, Dwarf_Addr address, Dwarf_Die *function)
{
    if (!unit->is_listed) {
        /* With -gsplit-dwarf the functions are in a file of their own. */
        uint8_t type = 0;
        Dwarf_Die split = {0};
        dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
        list_declarations(unit, type == DW_UT_skeleton && split.addr ? &split : &unit->die,
                          NO_PARENT, 0);
        ranges_sort(&unit->function_ranges);
        unit->is_listed = true;
    }
    const struct range *range = ranges_find(&unit->function_ranges, address);
    if (!range || unit->declarations.failed)
        return false;
    *function = ((const struct declaration *)unit->declarations.data)[range->item].die;
    return true;
}

/* Steps from a function to the one that is inlined into it at the address. */
static bool enter_inlined(Dwarf_Die *scope, Dwarf_Addr address)
{
    Dwarf_Die die;
    for (int status = dwarf_child(scope, &die); status == 0;) {
        int tag = dwarf_tag(&die);
        if ((tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block) ||
            dwarf_haspc(&die, address) <= 0) {
            status = dwarf_siblingof(&die, &die);
        } else if (tag == DW_TAG_lexical_block) {
            status = dwarf_child(&die, &die);
        } else {
            *scope = die;
            return true;
        }
    }
    return false;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* With the namespaces, classes and functions around it. NULL if none of them has a name. */
static const char *full_name_of(struct declaration *all, size_t index)
{
    struct declaration *own = &all[index];
    if (own->full_name)
        return own->full_name;
    const char *outer = own->parent == NO_PARENT ? NULL : full_name_of(all, own->parent);
    const char *name = text_of(&own->die, DW_AT_name);
    /* Such a class is nearly always a lambda's, and only its line tells it from the next. */
    char lambda[32];
    int tag = dwarf_tag(&own->die), line = 0;
    if (!name && (tag == DW_TAG_class_type || tag == DW_TAG_structure_type) &&
        dwarf_decl_line(&own->die, &line) == 0) {
        snprintf(lambda, sizeof lambda, "{lambda:%d}", line);
        name = lambda;
    }
    if (!name)
        return outer;
    if (asprintf(&own->full_name, "%s%s%s", outer ? outer : "", outer ? "::" : "", name) < 0)
        own->full_name = NULL;
    return own->full_name;
}

static int compare_places(const void *die, const void *declaration)
{
    uintptr_t wanted = (uintptr_t)((const Dwarf_Die *)die)->addr;
    uintptr_t found = (uintptr_t)((const struct declaration *)declaration)->die.addr;
    return (wanted > found) - (wanted < found);
}

/* GCC records no mangled name for a lambda, or in an anonymous namespace. */
static const char *qualified_name(struct unit *unit, Dwarf_Die function)
{
    Dwarf_Attribute origin;
    for (int step = 0; step < DEEPEST_DECLARATION; step++)
        if (!dwarf_formref_die(dwarf_attr(&function, DW_AT_abstract_origin, &origin), &function) &&
            !dwarf_formref_die(dwarf_attr(&function, DW_AT_specification, &origin), &function))
            break;
    struct declaration *all = (struct declaration *)unit->declarations.data;
    struct declaration *found =
        bsearch(&function, all, unit->declarations.size / sizeof *all, sizeof *all, compare_places);
    const char *name = text_of(&function, DW_AT_name);
    return found && name ? full_name_of(all, (size_t)(found - all)) : name;
}

/* A file's number counts in the unit that holds the attribute, which after LTO is another. */
static struct source_line line_in(Dwarf_Die *die, unsigned file_attribute, unsigned line_attribute)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Die unit;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr_integrate(die, line_attribute, &attribute), &line) != 0 ||
        dwarf_formudata(dwarf_attr_integrate(die, file_attribute, &attribute), &file) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return (struct source_line){0};
    const char *name = dwarf_filesrc(files, file, NULL, NULL);
    return (struct source_line){text_of(&unit, DW_AT_comp_dir), name, name ? (uint32_t)line : 0};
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

static struct source_line line_at(Dwarf_Die *unit, Dwarf_Addr address, bool is_entry)
{
    Dwarf_Line *row = is_entry ? first_row_at(unit, address) : dwarf_getsrc_die(unit, address);
    const char *name = row ? dwarf_linesrc(row, NULL, NULL) : NULL;
    int line = 0;
    if (!name || dwarf_lineno(row, &line) != 0 || line <= 0)
        return (struct source_line){0};
    return (struct source_line){text_of(unit, DW_AT_comp_dir), name, (uint32_t)line};
}

static bool is_fortran(Dwarf_Die *unit)
{
    int language = dwarf_srclang(unit);
    return language == DW_LANG_Fortran90 || language == DW_LANG_Fortran95 ||
           language == DW_LANG_Fortran03 || language == DW_LANG_Fortran08;
}

uint32_t lines_find(struct lines *lines, uint64_t address, bool is_entry,
                    struct scope scopes[MOST_INLINED])
{
    address -= lines->bias;
    const struct range *range = ranges_find(&lines->unit_ranges, address);
    if (!range)
        return 0;
    struct unit *unit = (struct unit *)lines->units.data + range->item;
    struct source_line at = line_at(&unit->die, address, is_entry);

    Dwarf_Die nested[MOST_INLINED];
    if (!find_function(unit, address, &nested[0])) {
        scopes[0] = (struct scope){.at = at};
        return 1;
    }
    uint32_t count = 1;
    for (Dwarf_Die die = nested[0]; !is_entry && enter_inlined(&die, address);) {
        count += count < MOST_INLINED;
        nested[count - 1] = die;
    }
    for (uint32_t index = 0; index < count; index++) {
        Dwarf_Die *die = &nested[count - 1 - index];
        const char *name = text_of(die, DW_AT_linkage_name);
        if (!name)
            name = is_fortran(&unit->die) ? text_of(die, DW_AT_name) : qualified_name(unit, *die);
        scopes[index] = (struct scope){name, line_in(die, DW_AT_decl_file, DW_AT_decl_line), at};
        at = line_in(die, DW_AT_call_file, DW_AT_call_line);
    }
    /* gfortran loses the line of some calls to mpi_f08, and gives them that of a procedure's first
     * statement, where no call can stand. */
    for (uint32_t index = 0; index < count && !is_entry && is_fortran(&unit->die); index++)
        if (scopes[index].declared.line == scopes[0].at.line)
            scopes[0].at.line = 0;
    return count;
}

void lines_free(struct lines *lines)
{
    struct unit *units = (struct unit *)lines->units.data;
    for (size_t index = 0; index < lines->units.size / sizeof *units; index++) {
        struct declaration *all = (struct declaration *)units[index].declarations.data;
        for (size_t at = 0; at < units[index].declarations.size / sizeof *all; at++)
            free(all[at].full_name);
        bytes_free(&units[index].declarations);
        bytes_free(&units[index].function_ranges);
    }
    bytes_free(&lines->units);
    bytes_free(&lines->unit_ranges);
}
