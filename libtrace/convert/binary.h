/* One program or library with its debug information, as it was when the job ran. */
#ifndef TLOG_CONVERT_BINARY_H
#define TLOG_CONVERT_BINARY_H

#include "libtrace/convert/functions.h"
#include "libtrace/convert/lines.h"
#include "libtrace/convert/no_line.h"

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
    uint64_t bias;
    struct functions functions; /* these two are empty if the file is gone or was rebuilt */
    struct lines lines;
    enum no_line no_line; /* why an address is not in `lines` */
};

/* A hash that changes when the binary or its debug file comes, goes or is stripped. It reads no
 * symbols, so it costs far less than opening. */
uint64_t binary_lookup(const struct binary_identity *identity);

void binary_open(struct binary *binary, const struct binary_identity *identity);
void binary_close(struct binary *binary);

#endif
