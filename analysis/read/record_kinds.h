// The kinds of record, and what other code needs to know of each.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tlog
{

// Which part of a rank's builder takes a record.
enum class RecordFamily : std::uint8_t { thread, operation, io, skip, team, sample };

// The fields of a Record that mean something even when they are 0.
enum RecordField : std::uint8_t { field_bytes = 1, field_request = 2, field_both_sizes = 4 };

// The name, which `tlog dump` shows and which is stable, the family, the fields, and what
// Record::text holds. The order means nothing. The analysis has no use for an `other` record, and
// the file does not define an `unknown` one.
#define TLOG_RECORD_KINDS(X)                                                                       \
    X(enter, thread, 0, "call_path")                                                               \
    X(leave, thread, 0, "awaits")                                                                  \
    X(send, operation, field_bytes, "text")                                                        \
    X(receive, operation, field_bytes, "text")                                                     \
    X(send_start, operation, field_bytes | field_request, "text")                                  \
    X(send_complete, operation, field_request, "text")                                             \
    X(receive_start, operation, field_request, "text")                                             \
    X(receive_complete, operation, field_bytes | field_request, "text")                            \
    X(request_test, thread, field_request, "text")                                                 \
    X(request_cancelled, operation, field_request, "text")                                         \
    X(collective_begin, thread, 0, "neighbors")                                                    \
    X(collective_end, operation, field_both_sizes, "neighbors")                                    \
    X(collective_start, operation, field_request, "neighbors")                                     \
    X(collective_complete, operation, field_both_sizes | field_request, "neighbors")               \
    X(put, operation, field_bytes, "text")                                                         \
    X(get, operation, field_bytes, "text")                                                         \
    X(atomic, operation, field_both_sizes, "text")                                                 \
    X(read_begin, io, field_bytes | field_request, "text")                                         \
    X(write_begin, io, field_bytes | field_request, "text")                                        \
    X(io_issued, io, field_request, "text")                                                        \
    X(io_complete, io, field_bytes | field_request, "text")                                        \
    X(mark, thread, 0, "text")                                                                     \
    X(pause, thread, 0, "text")                                                                    \
    X(resume, thread, 0, "text")                                                                   \
    X(flush, thread, 0, "text")                                                                    \
    X(skipped_sends, skip, 0, "text")                                                              \
    X(skipped_receives, skip, 0, "text")                                                           \
    X(skipped_collectives, skip, 0, "text")                                                        \
    X(fork, team, 0, "text")                                                                       \
    X(join, team, 0, "text")                                                                       \
    X(team_begin, team, 0, "text")                                                                 \
    X(team_end, team, 0, "text")                                                                   \
    X(sample, sample, 0, "text")                                                                   \
    X(core_reading, sample, 0, "text")                                                             \
    X(other, thread, 0, "value")                                                                   \
    X(unknown, thread, 0, "text")

enum class RecordKind : std::uint8_t {
#define TLOG_ROW(name, family, fields, text) name,
    TLOG_RECORD_KINDS(TLOG_ROW)
#undef TLOG_ROW
};

struct RecordKindRow {
    const char *name;
    RecordFamily family;
    unsigned fields;
    const char *text;
};

inline constexpr RecordKindRow record_kinds[] = {
#define TLOG_ROW(name, family, fields, text) {#name, RecordFamily::family, (fields), (text)},
    TLOG_RECORD_KINDS(TLOG_ROW)
#undef TLOG_ROW
};

constexpr const RecordKindRow &row_of(RecordKind kind)
{
    return record_kinds[static_cast<std::size_t>(kind)];
}

} // namespace tlog
