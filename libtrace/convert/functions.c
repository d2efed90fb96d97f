#include "libtrace/convert/functions.h"

#include "libtrace/convert/ranges.h"

#include <dwarf.h>
#include <string.h>

/* Of a function's aliases, `malloc` reads better than `__libc_malloc`, and `exp` than `expf64`. */
static uint32_t preference_of(const char *name, const GElf_Sym *symbol)
{
    enum { LONGEST = 255 };
    int binding = GELF_ST_BIND(symbol->st_info);
    uint32_t standing = 4U * (name[0] != '_') + (binding != STB_LOCAL) + (binding == STB_GLOBAL);
    size_t length = strcspn(name, "@"); /* without a version, as in exp@@GLIBC_2.29 */
    return standing * (LONGEST + 1) + (length < LONGEST ? LONGEST - (uint32_t)length : 0);
}

static void read_symbols(struct functions *functions)
{
    int count = dwfl_module_getsymtab(functions->module);
    for (int index = 1; index < count; index++) {
        GElf_Sym symbol;
        GElf_Addr start;
        GElf_Word section;
        const char *name = dwfl_module_getsym_info(functions->module, index, &symbol, &start,
                                                   &section, NULL, NULL);
        if (!name || !*name || section == SHN_UNDEF)
            continue;
        int type = GELF_ST_TYPE(symbol.st_info);
        if (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE)
            ranges_add(&functions->named,
                       (struct range){start, start + symbol.st_size, (uint32_t)index,
                                      preference_of(name, &symbol)});
    }
}

/* The file from its .eh_frame_hdr on. */
struct unwind_table {
    const char *file;
    size_t file_size;
    int64_t offset;
    uint64_t address;
};

static bool read_word(const struct unwind_table *table, int64_t position, int32_t *word)
{
    int64_t offset = table->offset + position;
    if (offset < 0 || (uint64_t)offset + sizeof *word > table->file_size)
        return false;
    memcpy(word, table->file + offset, sizeof *word);
    return true;
}

/* The header lists each function's start and its entry in .eh_frame, which holds that start again
 * and then the length. All linkers write these as 32-bit distances; other forms are passed over. */
static void read_unwind_entries(struct functions *functions, const struct unwind_table *table)
{
    static const unsigned char usual[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                          DW_EH_PE_datarel | DW_EH_PE_sdata4};
    int32_t form, count;
    if (!read_word(table, 0, &form) || memcmp(&form, usual, sizeof usual) != 0 ||
        !read_word(table, 8, &count))
        return;
    for (int64_t index = 0; index < count; index++) {
        int32_t start, entry, start_again, length;
        if (!read_word(table, 12 + 8 * index, &start) || !read_word(table, 16 + 8 * index, &entry))
            return;
        if (!read_word(table, (int64_t)entry + 8, &start_again) ||
            !read_word(table, (int64_t)entry + 12, &length) ||
            (int64_t)entry + 8 + start_again != start)
            continue;
        uint64_t address = table->address + (uint64_t)(int64_t)start;
        ranges_add(&functions->unnamed, (struct range){address, address + (uint32_t)length, 0, 0});
    }
}

static void read_unwind_table(struct functions *functions)
{
    GElf_Addr bias;
    Elf *elf = dwfl_module_getelf(functions->module, &bias);
    struct unwind_table table = {0};
    size_t count;
    table.file = elf_rawfile(elf, &table.file_size);
    if (!table.file || elf_getphdrnum(elf, &count) != 0)
        return;
    for (size_t index = 0; index < count; index++) {
        GElf_Phdr segment;
        if (gelf_getphdr(elf, (int)index, &segment) && segment.p_type == PT_GNU_EH_FRAME &&
            segment.p_offset < table.file_size) {
            table.offset = (int64_t)segment.p_offset;
            table.address = segment.p_vaddr + bias;
            read_unwind_entries(functions, &table);
        }
    }
}

void functions_read(struct functions *functions, Dwfl_Module *module)
{
    *functions = (struct functions){.module = module};
    read_symbols(functions);
    read_unwind_table(functions);
    ranges_sort(&functions->named);
    ranges_sort(&functions->unnamed);
}

struct function functions_find(const struct functions *functions, uint64_t address)
{
    const struct range *range = ranges_find(&functions->named, address);
    if (range) {
        GElf_Sym symbol;
        GElf_Addr start;
        return (struct function){range->start,
                                 dwfl_module_getsym_info(functions->module, (int)range->item,
                                                         &symbol, &start, NULL, NULL, NULL)};
    }
    range = ranges_find(&functions->unnamed, address);
    return (struct function){range ? range->start : 0, NULL};
}

void functions_free(struct functions *functions)
{
    bytes_free(&functions->named);
    bytes_free(&functions->unnamed);
}
