/* Inside a job, the last of a disk is left for the program's own output. */
#ifndef TLOG_FORMAT_DISK_ROOM_H
#define TLOG_FORMAT_DISK_ROOM_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/vfs.h>

/* A file asks for room in steps of at most this size. */
enum { TLOG_ROOM_STEP = 4 << 20, TLOG_MAX_RESERVE = 256 << 20 };

static inline bool tlog_disk_has_room(const struct statfs *disk)
{
    uint64_t reserve = disk->f_blocks * (uint64_t)disk->f_bsize / 20;
    reserve = reserve < TLOG_MAX_RESERVE ? reserve : TLOG_MAX_RESERVE;
    return disk->f_blocks == 0 ||
           disk->f_bavail * (uint64_t)disk->f_bsize >= TLOG_ROOM_STEP + reserve;
}

#endif
