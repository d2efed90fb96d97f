/* The code addresses in all logs are merged on their way up the tree of ranks, and their source
 * locations are sent back down. Rank 0 looks them up; if it cannot read a binary, the first rank
 * below that can does so. */
#include "libtrace/convert/shared_symbols.h"

#include "libtrace/convert/sites.h"
#include "libtrace/convert/totals.h"
#include "libtrace/format/samples.h"

#include <stdlib.h>

/* Sharing costs each rank one more pass over its logs, which does not pay in a small job. */
enum { LEAST_RANKS = 8 };

static void list_addresses_in(const struct rank_job *job, uint32_t number)
{
    struct sites sites = {.symbols = job->symbols};
    struct tlog_log log;
    tlog_log_open(&log, job->raw, job->rank, number, TLOG_WHOLE_LOG);
    for (const struct tlog_record *record; (record = tlog_log_next(&log));) {
        struct cursor payload = {(const unsigned char *)(record + 1), record->arg, false};
        struct tlog_shape shape;
        uint64_t address;
        switch (record->kind) {
        case TLOG_RECORD_MODULE:
            sites_define_module(&sites, payload);
            break;
        case TLOG_RECORD_SHAPE:
            if (cursor_read(&payload, &shape, sizeof shape))
                sites_add_address(&sites, shape.site);
            break;
        case TLOG_RECORD_CALL_PATH:
            cursor_skip(&payload, sizeof address); /* the path's id */
            while (cursor_read(&payload, &address, sizeof address))
                sites_add_address(&sites, address);
            break;
        case TLOG_RECORD_FRAME:
            sites_add_address(&sites,
                              record->time + ((record->flags & TLOG_FRAME_INTERRUPTED) != 0));
            break;
        default:
            break;
        }
    }
    tlog_log_close(&log);
    sites_free(&sites);
    list_addresses_of_totals(job, number);
}

static void list_addresses(const struct rank_job *job)
{
    for (uint32_t thread = 0; thread < job->survey->threads; thread++) {
        list_addresses_in(job, thread);
        list_addresses_in(job, TLOG_SAMPLE_LOG | thread);
    }
    for (uint32_t other = 0; other < job->survey->other_threads; other++)
        list_addresses_in(job, TLOG_SAMPLE_LOG | TLOG_OTHER_THREAD | other);
}

/* The keys of the binaries, then those of the places. */
static void pack_addresses(const struct symbols *symbols, struct bytes *message)
{
    bytes_add_u32(message, symbols->binaries.count);
    for (uint32_t id = 0; id < symbols->binaries.count; id++) {
        bytes_add_u32(message, symbols->binaries.entries[id].size);
        bytes_add(message, symbols->binaries.entries[id].key, symbols->binaries.entries[id].size);
    }
    for (uint32_t id = 0; id < symbols->places.count; id++)
        bytes_add(message, symbols->places.entries[id].key, sizeof(struct place_key));
}

/* Appends to `ids` this rank's id for each of the child's places. */
static void merge_addresses(struct symbols *symbols, struct cursor message, struct bytes *ids)
{
    struct bytes binaries = {0};
    for (uint32_t count = cursor_u32(&message); count > 0; count--) {
        uint32_t size = cursor_u32(&message);
        bytes_add_u32(&binaries, table_add(&symbols->binaries, cursor_skip(&message, size), size));
    }
    ids->failed |= binaries.failed || symbols->binaries.failed;
    for (struct place_key key; !ids->failed && cursor_read(&message, &key, sizeof key);)
        bytes_add_u32(ids, symbols_add_address(symbols, ((uint32_t *)binaries.data)[key.binary],
                                               key.address));
    ids->failed |= symbols->places.failed;
    bytes_free(&binaries);
}

/* An empty list of frames means that this rank cannot read the binary. */
static void pack_place(struct symbols *symbols, uint32_t id, struct bytes *message)
{
    const struct place_key *key = symbols->places.entries[id].key;
    const struct place *place = symbols_find(symbols, (uint32_t)key->binary, key->address);
    bool is_known =
        place && place->no_line != NO_LINE_FILE_GONE && place->no_line != NO_LINE_FILE_CHANGED;
    bytes_add_u32(message, is_known ? place->count : 0);
    if (!is_known)
        return;
    bytes_add_u32(message, place->no_line);
    bytes_add_text(message, place->module);
    for (const struct source_frame *at = place->frames; at < place->frames + place->count; at++) {
        bytes_add_text(message, at->function);
        bytes_add_text(message, at->function_file);
        bytes_add_text(message, at->file);
        bytes_add_u32(message, at->function_line);
        bytes_add_u32(message, at->line);
    }
}

/* Returns false without memory. */
static bool unpack_places(struct symbols *symbols, struct cursor message)
{
    for (uint32_t id = 0; id < symbols->places.count; id++) {
        uint32_t count = cursor_u32(&message);
        if (count == 0)
            continue;
        struct place *place = malloc(sizeof *place + count * sizeof *place->frames);
        if (!place)
            return false;
        symbols->places.entries[id].owned = place;
        place->count = count;
        place->no_line = (enum no_line)cursor_u32(&message);
        place->module = symbols_keep(symbols, cursor_text(&message));
        for (struct source_frame *at = place->frames; at < place->frames + count; at++) {
            at->function = symbols_keep(symbols, cursor_text(&message));
            at->function_file = symbols_keep(symbols, cursor_text(&message));
            at->file = symbols_keep(symbols, cursor_text(&message));
            at->function_line = cursor_u32(&message);
            at->line = cursor_u32(&message);
        }
    }
    return !symbols->texts.failed;
}

static void ask_parent(const struct tree *tree, struct symbols *symbols)
{
    struct bytes message = {0};
    pack_addresses(symbols, &message);
    tree_send(tree, tree->parent, &message);
    bytes_free(&message);
    message = tree_receive(tree, tree->parent);
    if (!unpack_places(symbols, cursor_over(&message)))
        fail_for_memory(tree->failure);
    bytes_free(&message);
}

void share_symbols(const struct tree *tree, const struct rank_job *job)
{
    if (tree->ranks->size < LEAST_RANKS)
        return;
    if (!failed(tree->failure))
        list_addresses(job);
    struct bytes asked[MOST_CHILDREN] = {0};
    for (int index = 0; index < tree->child_count; index++) {
        struct bytes message = tree_receive(tree, tree->children[index]);
        merge_addresses(job->symbols, cursor_over(&message), &asked[index]);
        if (asked[index].failed)
            fail_for_memory(tree->failure);
        bytes_free(&message);
    }
    if (tree->parent >= 0)
        ask_parent(tree, job->symbols);
    for (int index = tree->child_count; index-- > 0;) {
        struct bytes message = {0};
        struct cursor ids = cursor_over(&asked[index]);
        while (ids.left > 0 && !failed(tree->failure))
            pack_place(job->symbols, cursor_u32(&ids), &message);
        tree_send(tree, tree->children[index], &message);
        bytes_free(&message);
        bytes_free(&asked[index]);
    }
}
