#include "libtrace/convert/symbols.h"

#include "libtrace/convert/binary.h"
#include "libtrace/convert/system.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Each holds up to three descriptors. */
enum { MOST_OPEN_BINARIES = 24 };
enum { LONGEST_NAME = 4096 };

static struct binary_identity identity_of(const struct symbols *symbols, uint32_t id)
{
    const struct tlog_module_definition *module = symbols->binaries.entries[id].key;
    const unsigned char *build_id = (const unsigned char *)(module + 1);
    return (struct binary_identity){(const char *)build_id + module->build_id_size, build_id,
                                    module->build_id_size, module->file_size, module->modified_ns};
}

static uint32_t add_binary(struct symbols *symbols, const void *key, size_t size)
{
    uint32_t known = symbols->binaries.count;
    uint32_t id = table_add(&symbols->binaries, key, size);
    if (symbols->notes_lookups && id == known) {
        struct binary_identity identity = identity_of(symbols, id);
        uint64_t lookup = binary_lookup(&identity);
        bytes_add(&symbols->lookups, &lookup, sizeof lookup);
    }
    return id;
}

uint32_t symbols_add_binary(struct symbols *symbols, const struct tlog_module_definition *module,
                            const void *build_id, const char *path)
{
    /* With a build id, the copies of a file on several hosts are one binary. */
    bool has_id = module->build_id_size > 0;
    struct tlog_module_definition unplaced = {.file_size = has_id ? 0 : module->file_size,
                                              .modified_ns = has_id ? 0 : module->modified_ns,
                                              .build_id_size = module->build_id_size};
    struct bytes key = {0};
    bytes_add(&key, &unplaced, sizeof unplaced);
    bytes_add(&key, build_id, module->build_id_size);
    bytes_add_text(&key, path);
    pthread_mutex_lock(&symbols->lock);
    uint32_t id = add_binary(symbols, key.failed ? NULL : key.data, key.size);
    pthread_mutex_unlock(&symbols->lock);
    bytes_free(&key);
    return id;
}

static uint64_t lookup_of(const struct symbols *symbols, uint32_t id)
{
    return ((const uint64_t *)symbols->lookups.data)[id];
}

void symbols_pack_lookups(struct symbols *symbols, struct bytes *to)
{
    pthread_mutex_lock(&symbols->lock);
    to->failed |= symbols->lookups.failed;
    bytes_add_u32(to, symbols->binaries.count);
    for (uint32_t id = 0; !to->failed && id < symbols->binaries.count; id++) {
        const struct table_entry *binary = &symbols->binaries.entries[id];
        uint64_t lookup = lookup_of(symbols, id);
        bytes_add(to, &lookup, sizeof lookup);
        bytes_add_u32(to, (uint32_t)binary->size);
        bytes_add(to, binary->key, binary->size);
    }
    pthread_mutex_unlock(&symbols->lock);
}

bool symbols_lookups_hold(struct symbols *symbols, struct cursor *packed)
{
    bool holds = true;
    pthread_mutex_lock(&symbols->lock);
    for (uint32_t count = cursor_u32(packed); holds && count > 0; count--) {
        uint64_t earlier = 0;
        cursor_read(packed, &earlier, sizeof earlier);
        uint32_t size = cursor_u32(packed);
        const void *key = cursor_skip(packed, size);
        uint32_t id = packed->failed ? NO_ID : add_binary(symbols, key, size);
        holds = id != NO_ID && !symbols->lookups.failed && lookup_of(symbols, id) == earlier;
    }
    pthread_mutex_unlock(&symbols->lock);
    return holds;
}

static void close_binaries(struct symbols *symbols)
{
    for (uint32_t id = 0; id < symbols->binaries.count; id++)
        if (symbols->binaries.entries[id].owned)
            binary_close(symbols->binaries.entries[id].owned);
    symbols->open_binaries = 0;
}

static struct binary *opened(struct symbols *symbols, uint32_t id)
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

/* Returns text from malloc, or NULL. The C++ library is used only if the process has it, since a
 * second copy could harm the program. The analysis demangles what is left. */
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

const char *symbols_keep(struct symbols *symbols, const char *text)
{
    uint32_t id = table_add(&symbols->texts, text, strlen(text));
    return id == NO_ID ? "" : symbols->texts.entries[id].key;
}

static const char *function_name(struct symbols *symbols, const char *symbol)
{
    struct path name;
    /* A version may follow, as in memcpy@@GLIBC_2.14. */
    path_format(&name, "%.*s", (int)strnlen(symbol, sizeof name.text - 1), symbol);
    name.text[strcspn(name.text, "@")] = '\0';
    char *plain = demangle(name.text);
    /* A demangled name that is cut off could not be taken apart later, but a symbol can. */
    const char *text =
        symbols_keep(symbols, plain && strlen(plain) < LONGEST_NAME ? plain : name.text);
    free(plain);
    return text;
}

static const char *file_name(struct symbols *symbols, struct source_line line)
{
    struct path path;
    if (line.file && line.file[0] != '/' && line.folder && line.folder[0] == '/')
        return symbols_keep(symbols, path_format(&path, "%s/%s", line.folder, line.file));
    return symbols_keep(symbols, line.file ? line.file : "");
}

static const char *with_offset(struct symbols *symbols, const char *name, uint64_t offset)
{
    struct path text;
    return symbols_keep(symbols,
                        path_format(&text, "%.*s+0x%" PRIx64, TLOG_MAX_NAME, name, offset));
}

static struct place *look_up(struct symbols *symbols, uint32_t id, uint64_t address)
{
    struct binary *binary = opened(symbols, id);
    if (!binary)
        return NULL;
    /* The return address may already belong to the next line. */
    uint64_t call = address - 1 + binary->bias;
    struct function function = functions_find(&binary->functions, call);
    struct scope scopes[MOST_INLINED];
    scopes[0] = (struct scope){0};
    uint32_t found = lines_find(&binary->lines, call, call == function.start, scopes);
    uint32_t count = found ? found : 1;
    struct place *place = malloc(sizeof *place + count * sizeof *place->frames);
    if (!place)
        return NULL;
    *place =
        (struct place){identity_of(symbols, id).path, found ? HAS_LINES : binary->no_line, count};

    const char *slash = strrchr(place->module, '/');
    const char *module = slash ? slash + 1 : place->module;
    const char *symbol = function.symbol ? function_name(symbols, function.symbol) : NULL;
    for (uint32_t index = 0; index < count; index++) {
        const struct scope *scope = &scopes[index];
        struct source_frame *frame = &place->frames[index];
        *frame = (struct source_frame){module, file_name(symbols, scope->declared), NULL,
                                       scope->declared.line, scope->at.line};
        /* A function that is inlined into itself must keep its one name. */
        bool is_outermost = scope->function == scopes[count - 1].function;
        /* Only the debug information has the name of a Fortran program. */
        if (symbol && (!scope->function || (is_outermost && strcmp(symbol, "MAIN__") != 0)))
            frame->function = symbol;
        else if (scope->function)
            frame->function = function_name(symbols, scope->function);
        else if (function.start)
            frame->function = with_offset(symbols, module, function.start - binary->bias);
        if (frame->line)
            frame->file = file_name(symbols, scope->at);
        else if (symbol)
            frame->file = with_offset(symbols, symbol, call + 1 - function.start);
        else
            frame->file = with_offset(symbols, module, address);
    }
    return place;
}

uint32_t symbols_add_address(struct symbols *symbols, uint32_t binary, uint64_t address)
{
    return table_add(&symbols->places, &(struct place_key){binary, address},
                     sizeof(struct place_key));
}

const struct place *symbols_find(struct symbols *symbols, uint32_t binary, uint64_t address)
{
    pthread_mutex_lock(&symbols->lock);
    uint32_t id = symbols_add_address(symbols, binary, address);
    struct table_entry *entry = id == NO_ID ? NULL : &symbols->places.entries[id];
    if (entry && !entry->owned)
        entry->owned = look_up(symbols, binary, address);
    const struct place *place = !entry || symbols->texts.failed ? NULL : entry->owned;
    pthread_mutex_unlock(&symbols->lock);
    return place;
}

void symbols_free(struct symbols *symbols)
{
    close_binaries(symbols);
    table_free_owned(&symbols->binaries);
    table_free_owned(&symbols->places);
    table_free(&symbols->texts);
    bytes_free(&symbols->lookups);
}
