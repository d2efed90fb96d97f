// The bytes of OTF2's files. libtrace/convert/encoding.h and events.h give the writer's side.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tlog::otf2_layout
{

// A file is a row of chunks. Each has a header with the number of its first event, and records.
enum Marker : std::uint8_t {
    end_of_chunk = 0,
    end_of_file = 2,
    chunk_header = 3,
    timestamp = 5,
    attribute_list = 6,
    enter = 0x0c,
    leave = 0x0d,
    send = 0x0e,
    isend = 0x0f,
    isend_complete = 0x10,
    irecv_request = 0x11,
    receive = 0x12,
    irecv = 0x13,
    request_test = 0x14,
    collective_begin = 0x16,
    collective_end = 0x17,
    metric = 0x1f,
    thread_fork = 0x35,
    thread_join = 0x36,
    team_begin = 0x37,
    team_end = 0x38,
    sample = 0x44,
    icollective_request = 0x55,
    icollective_complete = 0x56,
};
constexpr std::uint8_t little_endian_mark = 0x42;
constexpr std::uint8_t big_endian_mark = 0x23;
constexpr std::uint8_t all_ones = 0xff; // in place of a number's size; also a long record's length
constexpr std::size_t header_size = 18;

} // namespace tlog::otf2_layout
