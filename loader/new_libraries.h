/* Looks at each library that the process loads. */
#ifndef TLOG_LOADER_NEW_LIBRARIES_H
#define TLOG_LOADER_NEW_LIBRARIES_H

#include <stdbool.h>
#include <stddef.h>

/* Runs by itself as a library starts up, but for one that lacks the usual start-up code. */
void tlog_examine_new_libraries(void);
/* How many objects the process had before any of its code ran. */
size_t tlog_loaded_at_start(void);
/* `index` is an object's place in the loader's list. */
bool tlog_was_loaded_at_start(size_t index);

#endif
