/* One program or library with its debug information, as it was when the job ran. */
#ifndef TLOG_CONVERT_BINARY_H
#define TLOG_CONVERT_BINARY_H

#include <elfutils/libdwfl.h>
#include <stdbool.h>
#include <stdint.h>

struct binary_identity {
    const char *path;
    const unsigned char *build_id;
    size_t build_id_size;
    uint64_t file_size;
    int64_t modified_ns;
};

struct binary {
    bool tried;
    Dwfl *session;
    Dwfl_Module *module; /* NULL if the file is gone or was rebuilt */
    uint64_t bias;
};

void binary_open(struct binary *binary, const struct binary_identity *identity);
void binary_close(struct binary *binary);

#endif
