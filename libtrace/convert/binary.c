#include "libtrace/convert/binary.h"

#include "libtrace/convert/system.h"
#include "libtrace/format/signature.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

static bool has_build_id(int descriptor, const void *expected, size_t size)
{
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    const void *found = NULL;
    bool same = elf && dwelf_elf_gnu_build_id(elf, &found) == (ssize_t)size &&
                memcmp(found, expected, size) == 0;
    elf_end(elf);
    return same;
}

/* Returns a descriptor only if the file is the one that was loaded when the job ran. */
static int open_same(const char *path, const struct binary_identity *identity)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return -1;
    struct stat status;
    bool same = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
    if (same && identity->build_id_size)
        same = has_build_id(descriptor, identity->build_id, identity->build_id_size);
    else if (same)
        same = (uint64_t)status.st_size == identity->file_size &&
               status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec == identity->modified_ns;
    if (same)
        return descriptor;
    close(descriptor);
    return -1;
}

/* Looks in the folders of TLOG_DEBUG_PATH, and then in the system's. */
static int open_by_build_id(const struct binary_identity *identity, struct path *path)
{
    char digits[129] = "";
    if (identity->build_id_size < 2 || 2 * identity->build_id_size >= sizeof digits)
        return -1;
    for (size_t index = 0; index < identity->build_id_size; index++)
        snprintf(digits + 2 * index, 3, "%02x", identity->build_id[index]);
    for (const char *list = getenv("TLOG_DEBUG_PATH"); list && *list;) {
        size_t size = strcspn(list, ":");
        path_format(path, "%.*s/.build-id/%.2s/%s.debug", (int)size, list, digits, digits + 2);
        int descriptor = open_same(path->text, identity);
        if (descriptor >= 0)
            return descriptor;
        list += size + (list[size] == ':');
    }
    path_format(path, SYSTEM_DEBUG_FOLDER "/.build-id/%.2s/%s.debug", digits, digits + 2);
    return open_same(path->text, identity);
}

/* Without a build id, the CRC-32 in .gnu_debuglink tells the right debug file. */
static int open_by_checksum(const char *path, uint32_t expected)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return -1;
    uint32_t table[256];
    for (uint32_t byte = 0; byte < 256; byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < 8; bit++)
            table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? 0xedb88320 : 0);
    }
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    size_t size = 0;
    const char *file = elf_rawfile(elf, &size);
    uint32_t checksum = UINT32_MAX;
    for (size_t index = 0; file && index < size; index++)
        checksum = checksum >> 8 ^ table[(checksum ^ (unsigned char)file[index]) & 0xff];
    elf_end(elf);
    if (file && ~checksum == expected)
        return descriptor;
    close(descriptor);
    return -1;
}

static int open_binary(const struct binary_identity *identity, struct path *path)
{
    int descriptor = open_same(path_format(path, "%s", identity->path), identity);
    return descriptor >= 0 ? descriptor : open_by_build_id(identity, path);
}

/* `link` and `checksum` are from the .gnu_debuglink of `file`. */
static int open_debug_file(const struct binary_identity *identity, const char *file,
                           const char *link, uint32_t checksum, struct path *path)
{
    int descriptor = open_by_build_id(identity, path);
    const char *slash = file && link ? strrchr(file, '/') : NULL;
    static const char *const places[][2] = {{"", ""}, {"", "/.debug"}, {SYSTEM_DEBUG_FOLDER, ""}};
    for (size_t index = 0; descriptor < 0 && slash && index < 3; index++) {
        path_format(path, "%s%.*s%s/%s", places[index][0], (int)(slash - file), file,
                    places[index][1], link);
        if (strcmp(path->text, file) != 0)
            descriptor = identity->build_id_size ? open_same(path->text, identity)
                                                 : open_by_checksum(path->text, checksum);
    }
    return descriptor;
}

/* libdw's standard search would also ask the servers in DEBUGINFOD_URLS. */
static int find_debug_file(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
                           const char *file, const char *link, GElf_Word checksum, char **found)
{
    (void)user, (void)name, (void)base;
    struct binary_identity identity = {0};
    GElf_Addr address;
    int size = dwfl_module_build_id(module, &identity.build_id, &address);
    /* A link without a checksum names a file that dwz shares, which libdw finds by itself. */
    if (link && !checksum)
        return -1;
    identity.build_id_size = size > 0 ? (size_t)size : 0;

    struct path path;
    int descriptor = open_debug_file(&identity, file, link, checksum, &path);
    if (descriptor >= 0)
        *found = strdup(path.text);
    return descriptor;
}

static bool has_symbol_table(Elf *elf)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
            return true;
    return false;
}

/* The C library is at the root of every call path, and unpacking its debug file would slow the end
 * of each job. */
static bool is_c_library(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    return strcmp(name, "libc.so.6") == 0 || strcmp(name, "libm.so.6") == 0 ||
           strncmp(name, "ld-linux", strlen("ld-linux")) == 0;
}

static enum no_line why_unreadable(const char *path)
{
    if (path[0] != '/')
        return NO_LINE_NO_FILE;
    return access(path, R_OK) == 0 ? NO_LINE_FILE_CHANGED : NO_LINE_FILE_GONE;
}

static uint64_t close_and_tell_size(int descriptor)
{
    if (descriptor < 0)
        return 0;
    off_t size = lseek(descriptor, 0, SEEK_END);
    close(descriptor);
    return (uint64_t)size;
}

uint64_t binary_lookup(const struct binary_identity *identity)
{
    elf_version(EV_CURRENT);
    struct path path, debug_path;
    int descriptor = open_binary(identity, &path);
    if (descriptor < 0)
        return why_unreadable(identity->path);
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    GElf_Word checksum = 0;
    const char *link = elf ? dwelf_elf_gnu_debuglink(elf, &checksum) : NULL;
    int debug_file = open_debug_file(identity, path.text, link, checksum, &debug_path);
    elf_end(elf);
    const uint64_t sizes[] = {close_and_tell_size(descriptor), close_and_tell_size(debug_file)};
    return tlog_mix_bytes(0, sizes, sizeof sizes);
}

void binary_open(struct binary *binary, const struct binary_identity *identity)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_debug_file};
    *binary = (struct binary){.tried = true, .no_line = why_unreadable(identity->path)};
    elf_version(EV_CURRENT);
    struct path path;
    int descriptor = open_binary(identity, &path);
    if (descriptor < 0)
        return;

    binary->session = dwfl_begin(&callbacks);
    Dwfl_Module *module = NULL;
    if (binary->session)
        module = dwfl_report_elf(binary->session, "", path.text, descriptor, 0, true);
    if (!module) {
        close(descriptor);
        return;
    }
    dwfl_report_end(binary->session, NULL, NULL);
    Elf *elf = dwfl_module_getelf(module, &binary->bias);
    if (!elf)
        return;
    functions_read(&binary->functions, module);
    if (is_c_library(identity->path)) {
        binary->no_line = NO_LINE_C_LIBRARY;
        return;
    }
    lines_read(&binary->lines, module);
    binary->no_line =
        binary->lines.dwarf || has_symbol_table(elf) ? NO_LINE_WITHOUT_G : NO_LINE_STRIPPED;
}

void binary_close(struct binary *binary)
{
    functions_free(&binary->functions);
    lines_free(&binary->lines);
    dwfl_end(binary->session);
    *binary = (struct binary){0};
}
