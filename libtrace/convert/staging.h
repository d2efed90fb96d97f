/* An archive is built in a hidden folder and then moved into place, its anchor last. */
#ifndef TLOG_CONVERT_STAGING_H
#define TLOG_CONVERT_STAGING_H

#include "libtrace/convert/system.h"

#define ARCHIVE_NAME "traces"
#define ANCHOR_FILE ARCHIVE_NAME ".otf2"
#define STAGING_FOLDER ".converting"
#define STAGED_LOCATIONS STAGING_FOLDER "/locations"

struct staging {
    const char *output;
    int lock; /* the output folder, or -1 */
    bool ours;
};

/* Clears away what a killed conversion left. Call staging_end whether or not it succeeds. */
bool staging_begin(struct staging *staging, const char *output, struct failure *failure);
bool staging_publish(struct staging *staging, struct failure *failure);
/* Removes whatever was not published. */
void staging_end(struct staging *staging);

/* A file, or a folder with all that it holds. It follows no link. */
void remove_tree(const char *path);

#endif
