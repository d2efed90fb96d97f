/* What events refer to. Each rank numbers its own; merging gives the mapping to common numbers. */
#ifndef TLOG_CONVERT_DEFINITIONS_H
#define TLOG_CONVERT_DEFINITIONS_H

#include "libtrace/convert/system.h"
#include "libtrace/convert/table.h"

/* The comments give the keys. */
enum definition_kind {
    DEFINE_STRING,    /* the text */
    DEFINE_REGION,    /* uint32_t OTF2_RegionRole, uint32_t OTF2_Paradigm, the name; see below */
    DEFINE_SITE,      /* uint32_t line, the file */
    DEFINE_COMM,      /* comm_key, tlog_rank_range...; the entry owns its name */
    DEFINE_WINDOW,    /* the key of its communicator */
    DEFINE_FILE,      /* likewise */
    DEFINE_CONTEXT,   /* struct context; a parent comes before its children */
    DEFINE_CALL_PATH, /* struct call_path */
    DEFINITION_KINDS
};

/* A function on a stack is a region of the paradigm SAMPLING. Its key goes on with the other
 * members, in their order. */
struct function_region {
    const char *name;
    const char *module;
    const char *file;
    uint32_t line;
    uint32_t no_line; /* an enum no_line */
};

enum { CONTEXT_INLINED = 1, CONTEXT_CUT_SHORT = 2 /* a root whose callers are unknown */ };

/* A node of the tree of all stacks: OTF2's CallingContext. */
struct context {
    uint32_t parent; /* these two may be NO_ID */
    uint32_t site;
    uint32_t region;
    uint32_t flags;
};

/* Links a value of the attribute tlog:call_path to its innermost frame. */
struct call_path {
    uint32_t context;
    uint32_t string;
};

/* In the key of an OpenMP team, the comm_key is followed by its rank and its threads, each a
 * uint32_t, in place of ranges of ranks. */
enum { COMM_OF_THREADS = 0x100 };

struct comm_key {
    uint64_t id;
    uint32_t kind;
    uint32_t first_group; /* its size, in an intercommunicator */
};

struct definitions {
    struct table tables[DEFINITION_KINDS];
    struct bytes scratch;
};

/* Without memory these return 0, and definitions_failed tells. */
uint32_t define_string(struct definitions *definitions, const char *text);
uint32_t define_region(struct definitions *definitions, const char *name, uint32_t role,
                       uint32_t paradigm);
uint32_t define_site(struct definitions *definitions, const char *file, uint32_t line);
uint32_t define_function(struct definitions *definitions, const struct function_region *function);
uint32_t define_context(struct definitions *definitions, struct context context);
void define_call_path(struct definitions *definitions, struct call_path path);
uint32_t define_by_key(struct definitions *definitions, enum definition_kind kind,
                       const struct bytes *key);
void name_comm(struct definitions *definitions, uint32_t comm, const char *name);

/* For a rank's own definitions, once nothing more is looked up in them. */
void rename_string(struct definitions *definitions, uint32_t string, const char *text);
void rename_region(struct definitions *definitions, uint32_t region, const char *name);

bool definitions_failed(const struct definitions *definitions);
void definitions_free(struct definitions *definitions);

/* A mapping holds, for each kind, a uint32_t count and that many uint32_t ids. */
void definitions_pack(const struct definitions *definitions, struct bytes *packed);
/* Adds packed definitions, and appends the mapping from their ids to ours. */
void definitions_merge(struct definitions *definitions, struct cursor *packed,
                       struct bytes *mapping);
void mapping_identity(const struct definitions *definitions, struct bytes *mapping);
/* Appends the mapping that does `first`, then `second`. */
void mapping_compose(const struct bytes *first, const struct bytes *second, struct bytes *mapping);

/* What readers add to a location's times: a line through time 0 and a later one. */
struct clock_offsets {
    int64_t at_zero;
    uint64_t last_time;
    int64_t at_last;
};

/* Writes a location's definition file, which is a single chunk, and returns its size. `offsets` may
 * be NULL. */
size_t write_mapping(const struct bytes *mapping, const struct clock_offsets *offsets,
                     const char *folder, uint64_t location, struct failure *failure);

#endif
