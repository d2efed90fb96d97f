#include "libtrace/convert/sites.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A recursive program can have a new path for each call. Once their texts have this size, further
 * paths keep only their innermost frame. */
enum { MOST_PATH_TEXT = 64 << 20, LONGEST_PATH_TEXT = 1 << 20 };

struct module {
    uint64_t start;
    uint64_t end;
    uint64_t bias;
    uint64_t binary;
};

struct raw_path {
    uint32_t count;
    bool cut_short;
    uint64_t addresses[];
};

/* The definitions at one address, innermost first; all but the last are inlined. */
struct frames {
    uint32_t count;
    struct {
        uint32_t region;
        uint32_t site;
    } at[];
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
    table_free_owned(&sites->addresses);
    return true;
}

bool sites_define_path(struct sites *sites, struct cursor payload, bool cut_short)
{
    uint64_t site;
    if (!cursor_read(&payload, &site, sizeof site) || payload.left % sizeof site ||
        payload.left > TLOG_MAX_CALL_PATH * sizeof site)
        return false;
    site |= TLOG_SITE_IS_PATH;
    uint32_t id = table_add(&sites->paths, &site, sizeof site);
    struct raw_path *path = id == NO_ID ? NULL : malloc(sizeof *path + payload.left);
    if (!path) {
        sites->failed = true;
        return true;
    }
    *path = (struct raw_path){(uint32_t)(payload.left / sizeof site), cut_short};
    memcpy(path->addresses, payload.at, payload.left);
    free(sites->paths.entries[id].owned);
    sites->paths.entries[id].owned = path;

    id = table_find(&sites->known, &site, sizeof site);
    if (id != NO_ID) {
        free(sites->known.entries[id].owned);
        sites->known.entries[id].owned = NULL;
    }
    return true;
}

/* Makes room for the frames at an address, in place of any that it had. NULL without memory. */
static struct frames *add_frames(struct sites *sites, struct table *table, const void *key,
                                 size_t size, uint32_t count)
{
    uint32_t id = table_add(table, key, size);
    struct frames *frames =
        id == NO_ID ? NULL : malloc(sizeof *frames + count * sizeof *frames->at);
    if (!frames) {
        sites->failed = true;
        return NULL;
    }
    frames->count = count;
    free(table->entries[id].owned);
    table->entries[id].owned = frames;
    return frames;
}

void sites_define_script_frame(struct sites *sites, uint64_t address, const char *function,
                               const char *file, uint32_t line)
{
    struct frames *frames = add_frames(sites, &sites->script_frames, &address, sizeof address, 1);
    if (!frames)
        return;
    frames->at[0].region = define_function(
        sites->definitions, &(struct function_region){function, file, file, 0, HAS_LINES});
    frames->at[0].site = line ? define_site(sites->definitions, file, line) : NO_ID;
}

/* NULL for code outside any file, such as a JIT compiler's. */
static const struct module *module_of(const struct sites *sites, uint64_t return_address)
{
    const struct module *modules = (const struct module *)sites->modules.data;
    for (size_t index = 0; index < sites->modules.size / sizeof *modules; index++)
        if (return_address > modules[index].start && return_address <= modules[index].end)
            return &modules[index];
    return NULL;
}

static const struct place *place_of(struct sites *sites, uint64_t return_address)
{
    const struct module *module = module_of(sites, return_address);
    if (!module)
        return NULL;
    const struct place *place =
        symbols_find(sites->symbols, (uint32_t)module->binary, return_address - module->bias);
    sites->failed |= !place;
    return place;
}

void sites_add_address(struct sites *sites, uint64_t return_address)
{
    const struct module *module = module_of(sites, return_address);
    if (module)
        symbols_add_address(sites->symbols, (uint32_t)module->binary,
                            return_address - module->bias);
}

static uint32_t define_unknown_site(struct sites *sites, uint64_t address)
{
    struct path text;
    return define_site(sites->definitions, path_format(&text, "unknown+0x%" PRIx64, address), 0);
}

/* An interrupted instruction gets no offset for a site, or each would become a context. */
static const struct frames *frames_at(struct sites *sites, uint64_t address, bool is_interrupted)
{
    uint32_t id = table_find(&sites->script_frames, &address, sizeof address);
    if (id != NO_ID)
        return sites->script_frames.entries[id].owned;
    uint64_t key[2] = {address, is_interrupted};
    id = table_find(&sites->addresses, key, sizeof key);
    if (id != NO_ID)
        return sites->addresses.entries[id].owned;

    const struct place *place = place_of(sites, address + is_interrupted);
    struct frames *frames =
        add_frames(sites, &sites->addresses, key, sizeof key, place ? place->count : 1);
    if (frames && !place) {
        frames->at[0].region = define_function(
            sites->definitions, &(struct function_region){"unknown", "", "", 0, NO_LINE_NO_FILE});
        frames->at[0].site = is_interrupted ? NO_ID : define_unknown_site(sites, address);
    }
    for (uint32_t index = 0; frames && place && index < place->count; index++) {
        const struct source_frame *frame = &place->frames[index];
        struct function_region function = {frame->function, place->module, frame->function_file,
                                           frame->function_line, place->no_line};
        frames->at[index].region = define_function(sites->definitions, &function);
        frames->at[index].site = frame->line || !is_interrupted
                                     ? define_site(sites->definitions, frame->file, frame->line)
                                     : NO_ID;
    }
    return frames;
}

uint32_t sites_context(struct sites *sites, const uint64_t *addresses, uint32_t count,
                       unsigned stack_flags)
{
    uint32_t parent = NO_ID;
    uint32_t root_flags = stack_flags & STACK_CUT_SHORT ? CONTEXT_CUT_SHORT : 0;
    while (count--) {
        const struct frames *frames =
            frames_at(sites, addresses[count], count == 0 && (stack_flags & STACK_INTERRUPTED));
        for (uint32_t index = frames ? frames->count : 0; index--; root_flags = 0) {
            uint32_t flags = index + 1 < frames->count ? CONTEXT_INLINED : root_flags;
            parent = define_context(
                sites->definitions,
                (struct context){parent, frames->at[index].site, frames->at[index].region, flags});
        }
    }
    return definitions_failed(sites->definitions) ? NO_ID : parent;
}

static const struct context *context_of(const struct sites *sites, uint32_t id)
{
    return sites->definitions->tables[DEFINE_CONTEXT].entries[id].key;
}

/* "function file:line", or else an offset. */
static void add_frame_text(const struct sites *sites, const struct context *context,
                           struct bytes *text)
{
    struct cursor region = table_key(&sites->definitions->tables[DEFINE_REGION], context->region);
    cursor_skip(&region, 2 * sizeof(uint32_t));
    const char *function = cursor_text(&region);
    if (context->site == NO_ID) {
        bytes_add(text, function, strlen(function));
        return;
    }
    struct cursor site = table_key(&sites->definitions->tables[DEFINE_SITE], context->site);
    uint32_t line = cursor_u32(&site);
    const char *file = cursor_text(&site);
    if (line) {
        bytes_add(text, function, strlen(function));
        bytes_add(text, " ", 1);
    }
    bytes_add(text, file, strlen(file));
    char number[16];
    if (line)
        bytes_add(text, number, (size_t)snprintf(number, sizeof number, ":%u", line));
}

static uint32_t define_path_text(struct sites *sites, uint32_t context)
{
    struct bytes text = {0};
    for (uint32_t id = context; id != NO_ID && text.size < LONGEST_PATH_TEXT;
         id = context_of(sites, id)->parent) {
        if (id != context)
            bytes_add(&text, "\n", 1);
        add_frame_text(sites, context_of(sites, id), &text);
    }
    bytes_add_text(&text, "");
    sites->failed |= text.failed;
    uint32_t known = sites->definitions->tables[DEFINE_STRING].count;
    uint32_t string = text.failed ? NO_ID : define_string(sites->definitions, (char *)text.data);
    if (string == known)
        sites->path_text_size += text.size;
    if (string != NO_ID)
        define_call_path(sites->definitions, (struct call_path){context, string});
    bytes_free(&text);
    return string;
}

static struct site look_up(struct sites *sites, uint64_t address)
{
    struct site site = {NO_ID, NO_ID};
    if (address & TLOG_SITE_IS_PATH) {
        uint32_t id = table_find(&sites->paths, &address, sizeof address);
        const struct raw_path *path = id == NO_ID ? NULL : sites->paths.entries[id].owned;
        if (!path || !path->count)
            return site;
        uint32_t count = sites->path_text_size < MOST_PATH_TEXT ? path->count : 1;
        uint32_t context =
            sites_context(sites, path->addresses, count,
                          path->cut_short || count < path->count ? STACK_CUT_SHORT : 0);
        if (context != NO_ID)
            site =
                (struct site){context_of(sites, context)->site, define_path_text(sites, context)};
    } else if (table_find(&sites->script_frames, &address, sizeof address) != NO_ID) {
        site.place = frames_at(sites, address, false)->at[0].site;
    } else if (address) {
        const struct place *place = place_of(sites, address);
        site.place = place
                         ? define_site(sites->definitions, place->frames->file, place->frames->line)
                         : define_unknown_site(sites, address);
        /* Only a context can say why a site has no line. */
        if (place && !place->frames->line)
            sites_context(sites, &address, 1, STACK_CUT_SHORT);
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
    table_free_owned(&sites->addresses);
    table_free_owned(&sites->script_frames);
}
