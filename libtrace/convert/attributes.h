/* The attributes and parameters of docs/otf2.md. Their ids are the same in every rank. */
#ifndef TLOG_CONVERT_ATTRIBUTES_H
#define TLOG_CONVERT_ATTRIBUTES_H

#include <otf2/OTF2_GeneralDefinitions.h>

enum attribute {
    ATTRIBUTE_SITE,
    ATTRIBUTE_CALL_PATH,
    ATTRIBUTE_POLLS,
    ATTRIBUTE_INSIDE,
    ATTRIBUTE_FAILED,
    ATTRIBUTE_COMM,
    ATTRIBUTE_PEER,
    ATTRIBUTE_TAG,
    ATTRIBUTE_CHANNEL,
    ATTRIBUTE_NEIGHBORS,
    ATTRIBUTE_RELEASED,
    ATTRIBUTE_ARGUMENT,
    ATTRIBUTE_UNFINISHED,
    ATTRIBUTE_AWAITS,
    ATTRIBUTE_OPERATION,
    ATTRIBUTE_RESUMED,
    ATTRIBUTE_WEIGHT,
    ATTRIBUTE_COUNT
};

static const struct {
    const char *name;
    OTF2_Type type;
    const char *description;
} attributes[ATTRIBUTE_COUNT] = {
    {"tlog:site", OTF2_TYPE_SOURCE_CODE_LOCATION, "where the program made the call"},
    {"tlog:call_path", OTF2_TYPE_STRING, "the callers, innermost first"},
    {"tlog:polls", OTF2_TYPE_UINT64, "the failed polls that the region stands for"},
    {"tlog:inside", OTF2_TYPE_UINT64, "the nanoseconds that the polls spent in MPI"},
    {"tlog:failed", OTF2_TYPE_UINT8, "the poll found nothing"},
    {"tlog:comm", OTF2_TYPE_COMM, "the communicator"},
    {"tlog:peer", OTF2_TYPE_INT32, "the peer or root; -1 is any"},
    {"tlog:tag", OTF2_TYPE_INT32, "the tag; -1 is any"},
    {"tlog:channel", OTF2_TYPE_UINT32, "operations match only within their channel"},
    {"tlog:neighbors", OTF2_TYPE_STRING, "the ranks that the collective receives from"},
    {"tlog:released", OTF2_TYPE_UINT8, "the request's true end is unknown"},
    {"tlog:argument", OTF2_TYPE_INT32, "the argument of tlog_log2"},
    {"tlog:unfinished", OTF2_TYPE_UINT8, "the region never ended"},
    {"tlog:awaits", OTF2_TYPE_STRING, "the requests that the call waits for"},
    {"tlog:operation", OTF2_TYPE_UINT8, "the collective operation"},
    {"tlog:resumed", OTF2_TYPE_UINT8, "continues a region that was split to make it nest"},
    {"tlog:weight", OTF2_TYPE_UINT64, "the sample's nanoseconds of CPU time, if not one period"},
};

enum parameter {
    PARAMETER_MARK,
    PARAMETER_SKIPPED_SENDS,
    PARAMETER_SKIPPED_RECEIVES,
    PARAMETER_SKIPPED_COLLECTIVES,
    PARAMETER_COUNT
};

#endif
