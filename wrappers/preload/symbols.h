/* Finds symbols in the libraries that the program has loaded, whatever their scope. */
#ifndef TLOG_PRELOAD_SYMBOLS_H
#define TLOG_PRELOAD_SYMBOLS_H

/* A definition other than our own, or NULL. */
void *tlog_find_symbol(const char *name);
/* The file that holds an address, or an empty string. */
const char *tlog_file_of(const void *address);

#endif
