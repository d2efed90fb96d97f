/* The files of one thread: its log, and the mapping behind its ring. Functions return an errno. */
#ifndef TLOG_RECORD_STORAGE_H
#define TLOG_RECORD_STORAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct tlog_file_identity {
    uint64_t inode;
    uint32_t major, minor; /* of its device */
    bool has_name;
};

struct tlog_storage {
    char *log_path;
    char *ring_path;
    int file; /* -1 while it is not open */
    bool keeps_file_open;
    bool allocates_ahead;
    bool is_rewritten; /* it is a summary, and so cannot be cut */
    struct tlog_file_identity identity;
    uint64_t checked_to; /* the offset up to which there is known to be room */
    uint64_t last_block;
    uint64_t cut; /* where the log ends if a quota runs out */
    uint64_t next_cut;
};

/* `local_folder` is empty, or where the files really are, with links to them in `folder`. */
int tlog_storage_create(struct tlog_storage *storage, const char *folder, const char *local_folder,
                        uint32_t rank, uint32_t thread);
/* Returns NULL if no local file system has room for the ring. */
void *tlog_storage_map_ring(struct tlog_storage *storage, const char *local_folder, size_t size);
/* Offsets count from the end of the log's header. `block` is the start of the last block that this
 * data is a part of. */
int tlog_storage_write(struct tlog_storage *storage, const void *data, size_t size, uint64_t offset,
                       uint64_t block);
/* Removes the ring, as the log now holds all `size` bytes. */
void tlog_storage_close(struct tlog_storage *storage, uint64_t size);
void tlog_storage_remove(struct tlog_storage *storage);

int tlog_write_at(int file, const void *data, size_t size, uint64_t offset);

#endif
