#include "libtrace/convert/unshared.h"

#include "libtrace/convert/raw_logs.h"
#include "libtrace/convert/staging.h"
#include "libtrace/format/reader.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A message holds one piece of a file, without the unused part of `data`. A message shorter than
 * the header ends a rank's files. A failure is reported by the next collective step. */
struct piece {
    char name[NAME_MAX + 1]; /* relative to the folder that is being copied */
    uint64_t offset;
    char data[1 << 20];
};
enum { PIECE_HEAD = offsetof(struct piece, data) };

struct transfer {
    const struct tree *tree;
    const char *folder;
    bool is_raw; /* so higher ranks have subfolders */
};

static const char *path_of(const struct transfer *transfer, const char *name, struct path *path)
{
    if (!transfer->is_raw)
        return path_format(path, "%s/%s", transfer->folder, name);
    tlog_raw_path(path->text, transfer->folder, name);
    return path->text;
}

static void send_file(const struct transfer *transfer, const char *name)
{
    const struct tree *tree = transfer->tree;
    struct path path;
    struct piece *piece = calloc(1, sizeof *piece);
    if (!piece) {
        fail_for_memory(tree->failure);
        return;
    }
    snprintf(piece->name, sizeof piece->name, "%s", name);
    int descriptor = open(path_of(transfer, name, &path), O_RDONLY | O_CLOEXEC);
    ssize_t size = descriptor < 0 ? -1 : 1;
    while (size > 0 && (size = read(descriptor, piece->data, sizeof piece->data)) >= 0) {
        if (size > 0 || piece->offset == 0)
            tree->ranks->send(tree->parent, piece, PIECE_HEAD + (size_t)size);
        piece->offset += (uint64_t)size;
    }
    if (size < 0)
        fail_to(tree->failure, "read", path.text);
    if (descriptor >= 0)
        close(descriptor);
    free(piece);
}

static void write_piece(const struct transfer *transfer, const struct piece *piece, size_t size)
{
    struct path path;
    if (transfer->is_raw)
        tlog_make_rank_folder(transfer->folder, (uint32_t)strtoul(piece->name, NULL, 10));
    path_of(transfer, piece->name, &path);
    int create = piece->offset == 0 ? O_CREAT | O_EXCL : 0;
    int descriptor = open(path.text, O_WRONLY | O_APPEND | O_CLOEXEC | create, 0666);
    bool written = descriptor >= 0 && write_all(descriptor, piece->data, size);
    if ((descriptor >= 0 && close(descriptor) != 0) || !written)
        fail_to(transfer->tree->failure, "write", path.text);
}

/* Writes what the ranks below send, or passes it on; then ends this rank's own messages. */
static void take_from_children(const struct transfer *transfer)
{
    const struct tree *tree = transfer->tree;
    for (int child = 0; child < tree->child_count;) {
        size_t size;
        struct piece *piece = tree->ranks->receive(tree->children[child], &size);
        if (size < PIECE_HEAD)
            child++;
        else if (!piece)
            fail_for_memory(tree->failure);
        else if (tree->ranks->has_fallback_folder)
            tree->ranks->send(tree->parent, piece, size);
        else if (!failed(tree->failure))
            write_piece(transfer, piece, size - PIECE_HEAD);
        free(piece);
    }
    if (tree->parent >= 0)
        tree->ranks->send(tree->parent, "", 1);
}

void unshared_prepare(const struct tree *tree, const char *folder)
{
    struct path path;
    if (tree->ranks->has_fallback_folder)
        make_folders(path_format(&path, "%s/" STAGED_LOCATIONS, folder));
}

/* A file is named after its location, whose lower half is the rank. */
static void send_locations(const struct transfer *transfer)
{
    const struct tree *tree = transfer->tree;
    DIR *folder = opendir(transfer->folder);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (entry->d_name[0] == '.' ||
            (uint32_t)strtoull(entry->d_name, NULL, 10) != (uint32_t)tree->ranks->rank)
            continue;
        if (!failed(tree->failure))
            send_file(transfer, entry->d_name);
        unlinkat(dirfd(folder), entry->d_name, 0);
    }
    if (folder)
        closedir(folder);
}

void unshared_gather_locations(const struct tree *tree, const char *folder)
{
    if (!tree->ranks->any_has_fallback_folder)
        return;
    struct path path;
    const struct transfer transfer = {tree, path_format(&path, "%s/" STAGED_LOCATIONS, folder),
                                      false};
    if (tree->ranks->has_fallback_folder)
        send_locations(&transfer);
    take_from_children(&transfer);
}

void unshared_tidy(const struct tree *tree, const char *folder)
{
    struct path path;
    if (tree->ranks->has_fallback_folder &&
        rmdir(path_format(&path, "%s/" STAGED_LOCATIONS, folder)) == 0)
        rmdir(path_format(&path, "%s/" STAGING_FOLDER, folder));
}

static void send_if_own(const struct raw_file *file, void *context)
{
    const struct transfer *transfer = context;
    if (file->rank == (uint32_t)transfer->tree->ranks->rank)
        send_file(transfer, file->name);
}

bool tlog_gather_raw_logs(const char *folder, const struct tlog_ranks *ranks,
                          struct tlog_convert_result *result)
{
    *result = (struct tlog_convert_result){.complete = true};
    struct failure failure = {""};
    struct path raw;
    struct bytes nothing = {0};
    const struct tree tree = tree_of(ranks, &failure);
    struct transfer transfer = {&tree, path_format(&raw, "%s/" TLOG_RAW_FOLDER, folder), true};
    if (ranks->has_fallback_folder)
        for_each_raw_file(raw.text, send_if_own, &transfer, &failure);
    take_from_children(&transfer);
    tree_gather(&tree, &nothing);
    bytes_free(&nothing);
    return tree_conclude(&tree, result);
}
