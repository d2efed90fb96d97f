#include "libtrace/convert/sites.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct module {
    uint64_t start;
    uint64_t end;
    uint64_t bias;
    uint64_t binary;
};

bool sites_define_module(struct sites *sites, struct cursor payload)
{
    struct tlog_module_definition definition;
    cursor_read(&payload, &definition, sizeof definition);
    const void *build_id = cursor_skip(&payload, definition.build_id_size);
    const char *path = cursor_text(&payload);
    if (payload.failed)
        return false;
    struct module added = {definition.start, definition.end, definition.bias,
                           symbols_add_binary(sites->symbols, &definition, build_id, path)};
    if (added.binary == NO_ID) {
        sites->failed = true;
        return true;
    }

    struct module *modules = (struct module *)sites->modules.data;
    size_t kept = 0;
    for (size_t index = 0; index < sites->modules.size / sizeof added; index++) {
        if (memcmp(&modules[index], &added, sizeof added) == 0)
            return true;
        if (modules[index].end <= added.start || modules[index].start >= added.end)
            modules[kept++] = modules[index];
    }
    sites->modules.size = kept * sizeof added;
    bytes_add(&sites->modules, &added, sizeof added);
    sites->failed |= sites->modules.failed;
    table_free_owned(&sites->known);
    return true;
}

bool sites_define_path(struct sites *sites, struct cursor payload)
{
    uint64_t site;
    if (!cursor_read(&payload, &site, sizeof site) || payload.left % sizeof site ||
        payload.left > TLOG_MAX_CALL_PATH * sizeof site)
        return false;
    site |= TLOG_SITE_IS_PATH;
    uint32_t id = table_add(&sites->paths, &site, sizeof site);
    void *addresses = id == NO_ID ? NULL : calloc(1, payload.left + sizeof site);
    if (!addresses) {
        sites->failed = true;
        return true;
    }
    free(sites->paths.entries[id].owned);
    sites->paths.entries[id].owned = memcpy(addresses, payload.at, payload.left);

    id = table_find(&sites->known, &site, sizeof site);
    if (id != NO_ID) {
        free(sites->known.entries[id].owned);
        sites->known.entries[id].owned = NULL;
    }
    return true;
}

/* Code outside any file, such as a JIT compiler's, is known by its address in `spare`. */
static struct place place_of(struct sites *sites, uint64_t address, struct path *spare)
{
    const struct module *modules = (const struct module *)sites->modules.data;
    for (size_t index = 0; index < sites->modules.size / sizeof *modules; index++) {
        const struct module *module = &modules[index];
        if (address <= module->start || address > module->end)
            continue;
        const struct place *place =
            symbols_find(sites->symbols, (uint32_t)module->binary, address - module->bias);
        if (place)
            return *place;
        sites->failed = true;
    }
    return (struct place){0, path_format(spare, "unknown+0x%" PRIx64, address), ""};
}

static uint32_t define_call_path(struct sites *sites, const uint64_t *addresses)
{
    struct bytes text = {0};
    for (const uint64_t *address = addresses; *address; address++) {
        struct path spare;
        struct path frame;
        struct place place = place_of(sites, *address, &spare);
        const char *newline = address == addresses ? "" : "\n";
        if (!place.line)
            path_format(&frame, "%s%s", newline, place.file);
        else
            path_format(&frame, "%s%s%s%s:%u", newline, place.function, *place.function ? " " : "",
                        place.file, place.line);
        bytes_add(&text, frame.text, strlen(frame.text));
    }
    bytes_add_text(&text, "");
    sites->failed |= text.failed;
    uint32_t string = text.failed ? NO_ID : define_string(sites->definitions, (char *)text.data);
    bytes_free(&text);
    return string;
}

static struct site look_up(struct sites *sites, uint64_t address)
{
    struct site site = {NO_ID, NO_ID};
    if (address & TLOG_SITE_IS_PATH) {
        uint32_t id = table_find(&sites->paths, &address, sizeof address);
        const uint64_t *addresses = id == NO_ID ? NULL : sites->paths.entries[id].owned;
        address = addresses ? addresses[0] : 0;
        if (address)
            site.call_path = define_call_path(sites, addresses);
    }
    if (address) {
        struct path spare;
        struct place place = place_of(sites, address, &spare);
        site.place = define_site(sites->definitions, place.file, place.line);
    }
    return site;
}

struct site sites_resolve(struct sites *sites, uint64_t site)
{
    uint32_t id = table_add(&sites->known, &site, sizeof site);
    if (id != NO_ID && sites->known.entries[id].owned)
        return *(struct site *)sites->known.entries[id].owned;
    struct site found = look_up(sites, site);
    struct site *copy = id == NO_ID ? NULL : malloc(sizeof *copy);
    if (copy) {
        *copy = found;
        sites->known.entries[id].owned = copy;
    }
    return found;
}

void sites_free(struct sites *sites)
{
    bytes_free(&sites->modules);
    table_free_owned(&sites->paths);
    table_free_owned(&sites->known);
}
