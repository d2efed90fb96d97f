/* A fold's stacks, rows and names. As a table fills, new entries keep less detail: first only their
 * innermost frame, then none. So the totals of each function stay exact. */
#include "libtrace/format/python.h"
#include "libtrace/format/signature.h"
#include "libtrace/format/summary/parts.h"

enum {
    WHOLE_STACK_NODES = TLOG_FOLD_NODES - 4096,
    /* The rest is for the MPI functions, classic events and constructs without any site. */
    SITE_ROWS = TLOG_FOLD_ROWS - 1024,
    PATH_ROWS = SITE_ROWS - 1024,
    /* The rest is for the names of MPI functions. */
    MODULE_RECORDS = TLOG_FOLD_TEXT_RECORDS - 3072,
    NAME_RECORDS = MODULE_RECORDS - 4096,
};

/* Each of these gives the bucket that holds an equal entry, or the empty one where it belongs. */
static uint16_t *node_bucket(struct tlog_fold *fold, struct tlog_fold_node node)
{
    for (size_t at = tlog_fold_hash(node.address, node.caller);; at++) {
        uint16_t *bucket = &fold->index.nodes[at % TLOG_COUNT_OF(fold->index.nodes)];
        if (!*bucket || memcmp(&fold->nodes[*bucket], &node, sizeof node) == 0)
            return bucket;
    }
}

static uint16_t *row_bucket(struct tlog_fold *fold, uint8_t kind, uint16_t name, uint16_t node)
{
    for (size_t at = tlog_fold_hash((uint32_t)name << 16 | node, kind);; at++) {
        uint16_t *bucket = &fold->index.rows[at % TLOG_COUNT_OF(fold->index.rows)];
        const struct tlog_fold_row *row = &fold->rows[*bucket];
        if (!*bucket || (row->kind == kind && row->name == name && row->node == node))
            return bucket;
    }
}

static uint16_t *text_bucket(struct tlog_fold *fold, const struct tlog_record *record)
{
    for (size_t at = tlog_mix_bytes(record->kind, record + 1, record->arg) >> 32;; at++) {
        uint16_t *bucket = &fold->index.texts[at % TLOG_COUNT_OF(fold->index.texts)];
        const struct tlog_record *text = &fold->texts[*bucket];
        if (!*bucket || (text->kind == record->kind && text->arg == record->arg &&
                         memcmp(text + 1, record + 1, record->arg) == 0))
            return bucket;
    }
}

void tlog_fold_index(struct tlog_fold *fold)
{
    struct tlog_fold_head *head = &fold->head;
    for (uint32_t node = 1; node < head->nodes; node++)
        *node_bucket(fold, fold->nodes[node]) = (uint16_t)node;
    for (uint32_t number = 1; number < head->rows; number++) {
        const struct tlog_fold_row *row = &fold->rows[number];
        *row_bucket(fold, row->kind, row->name, row->node) = (uint16_t)number;
    }
    for (size_t place = 1; place < head->texts; place += tlog_record_length(&fold->texts[place]))
        *text_bucket(fold, &fold->texts[place]) = (uint16_t)place;
    tlog_fold_index_comms(fold);
}

/* Returns 0 if the tree would have more than `most` nodes. */
static uint16_t find_node(struct tlog_fold *fold, uint64_t address, uint16_t caller, unsigned flags,
                          uint32_t most)
{
    struct tlog_fold_head *head = &fold->head;
    struct tlog_fold_node node = {address, caller, (uint16_t)flags, head->replacements};
    uint16_t *bucket = node_bucket(fold, node);
    /* After a module that could not be kept, no address can be named. */
    if (!*bucket && head->nodes < most && head->replacements != UINT32_MAX) {
        *bucket = (uint16_t)head->nodes++;
        fold->nodes[*bucket] = node;
    }
    if (!*bucket)
        head->flags |= TLOG_LOST_PATHS;
    return *bucket;
}

static uint16_t lone_node(struct tlog_fold *fold, uint64_t address, unsigned flags)
{
    return find_node(fold, address, 0, flags | TLOG_FRAME_CUT_SHORT, TLOG_FOLD_NODES);
}

uint32_t tlog_fold_stack(const struct tlog_fold *fold, uint16_t node,
                         uint64_t addresses[TLOG_MAX_CALL_PATH], unsigned *flags)
{
    uint32_t count = 0;
    *flags = fold->nodes[node].flags & TLOG_FRAME_INTERRUPTED;
    for (; node && count < TLOG_MAX_CALL_PATH; node = fold->nodes[node].caller) {
        addresses[count++] = fold->nodes[node].address;
        *flags |= fold->nodes[node].flags & TLOG_FRAME_CUT_SHORT;
    }
    *flags |= node ? TLOG_FRAME_CUT_SHORT : 0;
    return count;
}

uint16_t tlog_fold_row(struct tlog_fold *fold, enum tlog_row_kind kind, uint16_t name,
                       uint16_t node)
{
    struct tlog_fold_head *head = &fold->head;
    uint16_t *bucket = row_bucket(fold, kind, name, node);
    if (*bucket)
        return *bucket;
    bool is_named = kind == TLOG_ROW_NAMED;
    if (is_named && name && head->rows >= PATH_ROWS / 2) {
        head->flags |= TLOG_LOST_NAMES;
        return tlog_fold_row(fold, kind, 0, 0);
    }
    if (node && head->rows >= (fold->nodes[node].caller ? PATH_ROWS : SITE_ROWS)) {
        head->flags |= TLOG_LOST_PATHS;
        node = fold->nodes[node].caller ? lone_node(fold, fold->nodes[node].address, 0) : 0;
        return tlog_fold_row(fold, kind, name, node);
    }
    if (head->rows == TLOG_FOLD_ROWS)
        return 0;
    uint8_t traits = kind == TLOG_ROW_CALL ? fold->traits[name] : 0;
    if (traits & TLOG_FOLD_IS_POLL && fold->nodes[node].address & TLOG_FRAME_IS_PYTHON)
        traits |= TLOG_FOLD_IS_FROM_PYTHON;
    *bucket = (uint16_t)head->rows++;
    fold->rows[*bucket] =
        (struct tlog_fold_row){.kind = kind, .traits = traits, .name = name, .node = node};
    return *bucket;
}

void tlog_fold_frame(struct tlog_fold *fold, const struct tlog_record *record)
{
    if (record->slot >= TLOG_FRAME_SLOTS || record->arg >= record->slot)
        return;
    uint16_t caller = fold->frames[record->arg].node;
    uint16_t node = record->arg && !caller
                        ? 0
                        : find_node(fold, record->time, caller, record->flags, WHOLE_STACK_NODES);
    fold->frames[record->slot].node = node ? node : lone_node(fold, record->time, record->flags);
    fold->frames[record->slot].caller = node ? (uint16_t)record->arg : 0;
    /* Frames are numbered in order, and from 1 again when the recorder starts afresh. */
    fold->head.frames = record->slot;
}

static void define_path(struct tlog_fold *fold, const struct tlog_record *record)
{
    const uint64_t *words = (const uint64_t *)(record + 1);
    size_t count = record->arg / sizeof *words;
    if (count < 2)
        return;
    uint16_t node = find_node(fold, words[count - 1], 0,
                              record->flags & 1 ? TLOG_FRAME_CUT_SHORT : 0, WHOLE_STACK_NODES);
    for (size_t index = count - 2; node && index > 0; index--)
        node = find_node(fold, words[index], node, 0, WHOLE_STACK_NODES);
    fold->paths[words[0] % TLOG_FOLD_PATHS].id = words[0] | TLOG_SITE_IS_PATH;
    fold->paths[words[0] % TLOG_FOLD_PATHS].node = node ? node : lone_node(fold, words[1], 0);
}

static uint16_t node_of_site(struct tlog_fold *fold, uint64_t site)
{
    if (!(site & TLOG_SITE_IS_PATH))
        return site ? find_node(fold, site, 0, TLOG_NODE_IS_SITE, TLOG_FOLD_NODES) : 0;
    size_t index = site % TLOG_FOLD_PATHS;
    return fold->paths[index].id == site ? (uint16_t)fold->paths[index].node : 0;
}

static void define_shape(struct tlog_fold *fold, const struct tlog_record *record)
{
    if (record->slot >= TLOG_SHAPE_SLOTS || record->arg < sizeof(struct tlog_shape))
        return;
    struct tlog_fold_slot *slot = &fold->slots[record->slot];
    struct tlog_shape *shape = &slot->shape;
    memcpy(shape, record + 1, sizeof *shape);
    uint16_t node = node_of_site(fold, shape->site);
    shape->site = 0;
    slot->row = 0;
    if (shape->function == TLOG_FUNCTION_OPENMP)
        slot->row = tlog_fold_row(fold, TLOG_ROW_CONSTRUCT, (uint16_t)shape->detail, node);
    else if (shape->function < TLOG_FUNCTION_SLOTS)
        slot->row = tlog_fold_row(fold, TLOG_ROW_CALL, shape->function, node);
    tlog_fold_check_comm(fold, slot);
    tlog_fold_hash_slot(fold, record->slot);
    if (record->slot >= fold->head.slots)
        fold->head.slots = record->slot + 1U;
}

/* Returns its place, or 0 if `texts` would have more than `most` records. */
static uint16_t keep_text(struct tlog_fold *fold, const struct tlog_record *record, size_t most)
{
    struct tlog_fold_head *head = &fold->head;
    size_t length = tlog_record_length(record);
    if (record->arg == 0 || ((const char *)(record + 1))[record->arg - 1] != '\0')
        return 0;
    uint16_t *bucket = text_bucket(fold, record);
    if (!*bucket && head->texts + length <= most) {
        *bucket = (uint16_t)head->texts;
        memcpy(&fold->texts[head->texts], record, length * sizeof *record);
        head->texts += (uint32_t)length;
    }
    if (!*bucket)
        head->flags |= TLOG_LOST_NAMES;
    return *bucket;
}

static bool begins_with(const char *name, const char *start)
{
    return strncmp(name, start, strlen(start)) == 0;
}

static uint8_t traits_of(const char *name)
{
    if (strcmp(name, "MPI_Init") == 0 || strcmp(name, "MPI_Init_thread") == 0 ||
        strcmp(name, "MPI_Session_init") == 0)
        return TLOG_FOLD_IS_INIT;
    if (strcmp(name, "MPI_Finalize") == 0 || strcmp(name, "MPI_Session_finalize") == 0)
        return TLOG_FOLD_IS_FINALIZE;
    bool polls = begins_with(name, "MPI_Test") || begins_with(name, "MPI_Request_get_status") ||
                 strcmp(name, "MPI_Iprobe") == 0 || strcmp(name, "MPI_Improbe") == 0 ||
                 strcmp(name, "MPI_Parrived") == 0 || strcmp(name, "MPI_Win_test") == 0;
    bool starts = (begins_with(name, "MPI_I") && !begins_with(name, "MPI_Intercomm")) ||
                  strstr(name, "_init") || strstr(name, "_idup") || strstr(name, "_File_i");
    bool frees = strcmp(name, "MPI_Comm_free") == 0 || strcmp(name, "MPI_Comm_disconnect") == 0 ||
                 strcmp(name, "MPI_Win_free") == 0 || strcmp(name, "MPI_File_close") == 0;
    return (frees ? TLOG_FOLD_IS_FREE : 0) | (polls ? TLOG_FOLD_IS_POLL : 0) |
           (starts ? TLOG_FOLD_IS_START : 0) |
           (begins_with(name, "MPI_File_") ? TLOG_FOLD_IS_IO : 0);
}

static void define_module(struct tlog_fold *fold, const struct tlog_record *record)
{
    struct tlog_fold_head *head = &fold->head;
    const struct tlog_module_definition *added = (const void *)(record + 1);
    if (record->arg < sizeof *added || head->replacements == UINT32_MAX)
        return;
    uint16_t text = keep_text(fold, record, MODULE_RECORDS);
    bool replaces = false;
    for (uint32_t index = head->modules; !replaces && index-- > 0;) {
        if (fold->modules[index].text == text)
            return;
        const struct tlog_module_definition *known =
            (const void *)&fold->texts[fold->modules[index].text + 1];
        replaces = known->start < added->end && added->start < known->end;
    }
    if (text && head->modules < TLOG_FOLD_MODULES) {
        fold->modules[head->modules].text = text;
        fold->modules[head->modules++].first_node = (uint16_t)head->nodes;
        head->replacements += replaces;
    } else if (replaces) {
        head->replacements = UINT32_MAX;
    }
}

void tlog_fold_define(struct tlog_fold *fold, const struct tlog_record *record)
{
    uint16_t slot = record->slot;
    switch (record->kind) {
    case TLOG_RECORD_SHAPE:
        return define_shape(fold, record);
    case TLOG_RECORD_CALL_PATH:
        return define_path(fold, record);
    case TLOG_RECORD_MODULE:
        return define_module(fold, record);
    case TLOG_RECORD_COMM:
    case TLOG_RECORD_COMM_NAME:
        return tlog_fold_define_comm(fold, record);
    case TLOG_RECORD_FUNCTION:
        if (slot < TLOG_FUNCTION_SLOTS &&
            (fold->functions[slot] = keep_text(fold, record, TLOG_FOLD_TEXT_RECORDS)))
            fold->traits[slot] = traits_of((const char *)(record + 1));
        return;
    case TLOG_RECORD_NAME:
        if (slot < TLOG_NAME_SLOTS)
            fold->names[slot] = keep_text(fold, record, NAME_RECORDS / 2);
        return;
    case TLOG_RECORD_EVENT_NAME:
        if (slot < TLOG_FOLD_CLASSIC_EVENTS)
            fold->event_names[slot] = keep_text(fold, record, NAME_RECORDS);
        return;
    default:
        keep_text(fold, record, NAME_RECORDS);
    }
}
