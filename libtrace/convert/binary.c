#include "libtrace/convert/binary.h"

#include "libtrace/convert/system.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdio.h>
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

/* Returns a descriptor only if the file is the very one that is meant. */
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

static int open_by_build_id(const struct binary_identity *identity, struct path *path)
{
    char digits[129] = "";
    if (identity->build_id_size < 2 || 2 * identity->build_id_size >= sizeof digits)
        return -1;
    for (size_t index = 0; index < identity->build_id_size; index++)
        snprintf(digits + 2 * index, 3, "%02x", identity->build_id[index]);
    path_format(path, SYSTEM_DEBUG_FOLDER "/.build-id/%.2s/%s.debug", digits, digits + 2);
    return open_same(path->text, identity);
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
    if (size <= 0 || (link && !checksum))
        return -1;
    identity.build_id_size = (size_t)size;

    struct path path;
    int descriptor = open_by_build_id(&identity, &path);
    const char *slash = file && link ? strrchr(file, '/') : NULL;
    static const char *const places[][2] = {{"", ""}, {"", "/.debug"}, {SYSTEM_DEBUG_FOLDER, ""}};
    for (size_t index = 0; descriptor < 0 && slash && index < 3; index++) {
        path_format(&path, "%s%.*s%s/%s", places[index][0], (int)(slash - file), file,
                    places[index][1], link);
        if (strcmp(path.text, file) != 0)
            descriptor = open_same(path.text, &identity);
    }
    if (descriptor >= 0)
        *found = strdup(path.text);
    return descriptor;
}

void binary_open(struct binary *binary, const struct binary_identity *identity)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_debug_file};
    *binary = (struct binary){.tried = true};
    elf_version(EV_CURRENT);
    struct path path;
    int descriptor = open_same(path_format(&path, "%s", identity->path), identity);
    if (descriptor < 0)
        descriptor = open_by_build_id(identity, &path);
    if (descriptor < 0)
        return;

    binary->session = dwfl_begin(&callbacks);
    if (binary->session)
        binary->module = dwfl_report_elf(binary->session, "", path.text, descriptor, 0, true);
    if (!binary->module) {
        close(descriptor);
        return;
    }
    dwfl_report_end(binary->session, NULL, NULL);
    if (!dwfl_module_getelf(binary->module, &binary->bias))
        binary->module = NULL;
}

void binary_close(struct binary *binary)
{
    dwfl_end(binary->session);
    *binary = (struct binary){0};
}
