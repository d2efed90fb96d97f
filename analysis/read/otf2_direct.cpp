#include "analysis/read/otf2_direct.h"

#include "analysis/read/otf2_layout.h"

#include <array>
#include <bit>
#include <cstring>
#include <tuple>

namespace tlog
{
namespace
{

static_assert(std::endian::native == std::endian::little, "numbers are copied as they are");

using namespace otf2_layout;

constexpr std::size_t most_attributes = 8;
constexpr std::size_t most_metric_values = 16;
// A record is decoded before its end is checked, and none that is known here is longer than this.
constexpr std::size_t padding = 256;

class ChunkReader
{
public:
    ChunkReader(const LocalDefinitions &definitions, EventDecoder &decoder)
        : ids_(definitions.global_ids), has_mappings_(ids_.size() > 0), decoder_(decoder),
          callbacks_(direct_callbacks())
    {
    }

    // Returns whether it came to the chunk's regular end.
    bool read(std::vector<std::uint8_t> chunk, std::size_t size, std::uint64_t most)
    {
        if (size < header_size || chunk[0] != chunk_header || chunk[1] != little_endian_mark)
            return false;
        chunk.resize(size + padding);
        at_ = chunk.data() + header_size;
        end_ = chunk.data() + size;
        while (events < most && at_ < end_) {
            const std::uint8_t marker = byte();
            if (marker == end_of_chunk)
                return decoder_.attributes.empty();
            if (marker == timestamp) {
                std::memcpy(&tick_, at_, sizeof tick_);
                at_ += sizeof tick_;
            } else if (!(marker == attribute_list ? read_attributes() : read_event(marker))) {
                return false;
            }
        }
        return false;
    }

    std::uint64_t events = 0;

private:
    std::uint8_t byte() { return *at_++; }

    // The number of its significant bytes, then those.
    template <class Number>
    Number number()
    {
        const std::uint8_t size = byte();
        if (size > sizeof(Number)) {
            sound_ &= size == all_ones && std::is_unsigned_v<Number>;
            return static_cast<Number>(~Number{0});
        }
        std::uint64_t value = 0;
        std::memcpy(&value, at_, sizeof value);
        at_ += size;
        return static_cast<Number>(size == 8 ? value : value & ~(UINT64_MAX << 8 * size));
    }

    std::uint32_t word() { return number<std::uint32_t>(); }
    std::uint64_t quad() { return number<std::uint64_t>(); }

    std::uint32_t reference(OTF2_MappingType type)
    {
        const std::uint32_t local = word();
        return has_mappings_ ? ids_.get(pair_key(type, local), local) : local;
    }

    std::uint32_t comm() { return reference(OTF2_MAPPING_COMM); }

    // Where the record ends whose length comes next.
    const std::uint8_t *record_end()
    {
        const std::uint8_t length = byte();
        sound_ &= length != all_ones;
        return at_ + length;
    }

    // Later versions of OTF2 may append fields.
    bool skip_to(const std::uint8_t *end)
    {
        sound_ &= at_ <= end && end <= end_;
        at_ = end;
        return sound_;
    }

    bool read_value(OTF2_Type type, OTF2_AttributeValue &value)
    {
        switch (type) {
        case OTF2_TYPE_UINT8:
            value.uint8 = byte();
            return true;
        case OTF2_TYPE_UINT32:
            value.uint32 = word();
            return true;
        case OTF2_TYPE_UINT64:
            value.uint64 = quad();
            return true;
        case OTF2_TYPE_INT32:
            value.int32 = number<std::int32_t>();
            return true;
        case OTF2_TYPE_STRING:
            value.stringRef = reference(OTF2_MAPPING_STRING);
            return true;
        case OTF2_TYPE_COMM:
            value.commRef = comm();
            return true;
        case OTF2_TYPE_SOURCE_CODE_LOCATION:
            value.sourceCodeLocationRef = reference(OTF2_MAPPING_SOURCE_CODE_LOCATION);
            return true;
        default:
            return false;
        }
    }

    bool read_attributes()
    {
        const std::uint8_t *end = record_end();
        const std::uint32_t count = word();
        if (count > most_attributes || !decoder_.attributes.empty())
            return false;
        for (Attribute &attribute : std::span(attributes_).first(count)) {
            attribute = {reference(OTF2_MAPPING_ATTRIBUTE), byte(), {}};
            if (!read_value(attribute.type, attribute.value))
                return false;
        }
        decoder_.attributes = std::span(attributes_).first(count);
        return skip_to(end);
    }

    // The braces of a tuple evaluate the fields in order. `end` is null without a length.
    template <class Callback, class... Fields>
    bool deliver(Callback callback, const std::uint8_t *end, const std::tuple<Fields...> &fields)
    {
        const auto call = [&](Fields... values) {
            return callback(0, tick_, events + 1, &decoder_, nullptr, values...);
        };
        if (!skip_to(end ? end : at_) || std::apply(call, fields) != OTF2_CALLBACK_SUCCESS)
            return false;
        decoder_.attributes = {};
        ++events;
        return true;
    }

    bool read_metric(const std::uint8_t *end)
    {
        std::array<OTF2_Type, most_metric_values> types{};
        std::array<OTF2_MetricValue, most_metric_values> values{};
        const OTF2_MetricRef ref = reference(OTF2_MAPPING_METRIC);
        const std::uint8_t count = byte();
        if (count > most_metric_values)
            return false;
        for (std::size_t index = 0; index < count; ++index) {
            types[index] = byte();
            values[index].unsigned_int = quad();
        }
        return deliver(callbacks_.metric, end, std::tuple{ref, count, types.data(), values.data()});
    }

    bool read_event(std::uint8_t marker)
    {
        using std::tuple;
        switch (marker) {
        case enter:
            return deliver(callbacks_.enter, nullptr, tuple{reference(OTF2_MAPPING_REGION)});
        case leave:
            return deliver(callbacks_.leave, nullptr, tuple{reference(OTF2_MAPPING_REGION)});
        case isend_complete:
            return deliver(callbacks_.isend_complete, nullptr, tuple{quad()});
        case irecv_request:
            return deliver(callbacks_.irecv_request, nullptr, tuple{quad()});
        case request_test:
            return deliver(callbacks_.request_test, nullptr, tuple{quad()});
        default:
            break;
        }
        const std::uint8_t *end = record_end();
        switch (marker) {
        case send:
            return deliver(callbacks_.send, end, tuple{word(), comm(), word(), quad()});
        case receive:
            return deliver(callbacks_.receive, end, tuple{word(), comm(), word(), quad()});
        case isend:
            return deliver(callbacks_.isend, end, tuple{word(), comm(), word(), quad(), quad()});
        case irecv:
            return deliver(callbacks_.irecv, end, tuple{word(), comm(), word(), quad(), quad()});
        case collective_begin:
            return deliver(callbacks_.collective_begin, end, tuple{});
        case collective_end:
            return deliver(callbacks_.collective_end, end,
                           tuple{byte(), comm(), word(), quad(), quad()});
        case thread_fork:
            return deliver(callbacks_.thread_fork, end, tuple{byte(), word()});
        case thread_join:
            return deliver(callbacks_.thread_join, end, tuple{byte()});
        case team_begin:
            return deliver(callbacks_.team_begin, end, tuple{comm()});
        case team_end:
            return deliver(callbacks_.team_end, end, tuple{comm()});
        case icollective_request:
            return deliver(callbacks_.icollective_request, end, tuple{quad()});
        case icollective_complete:
            return deliver(callbacks_.icollective_complete, end,
                           tuple{byte(), comm(), word(), quad(), quad(), quad()});
        case sample:
            return deliver(callbacks_.sample, end,
                           tuple{reference(OTF2_MAPPING_CALLING_CONTEXT), word(),
                                 reference(OTF2_MAPPING_INTERRUPT_GENERATOR)});
        case metric:
            return read_metric(end);
        default:
            return false;
        }
    }

    const FlatMap<std::uint64_t, std::uint32_t> &ids_;
    const bool has_mappings_;
    EventDecoder &decoder_;
    const DirectCallbacks callbacks_;
    const std::uint8_t *at_ = nullptr;
    const std::uint8_t *end_ = nullptr;
    bool sound_ = true;
    OTF2_TimeStamp tick_ = 0;
    std::array<Attribute, most_attributes> attributes_{};
};

OTF2_CallbackCode note_mapping(void *data, OTF2_MappingType type, const OTF2_IdMap *map)
{
    struct Table {
        LocalDefinitions &definitions;
        OTF2_MappingType type;
    } table{*static_cast<LocalDefinitions *>(data), type};
    const auto note = [](std::uint64_t local, std::uint64_t global, void *state) {
        const Table &own = *static_cast<Table *>(state);
        if (local != global && local <= UINT32_MAX)
            own.definitions.global_ids.at(pair_key(own.type, static_cast<std::uint32_t>(local))) =
                static_cast<std::uint32_t>(global);
    };
    OTF2_IdMap_Traverse(map, note, &table);
    return OTF2_CALLBACK_SUCCESS;
}

OTF2_CallbackCode note_clock_offset(void *data, OTF2_TimeStamp /*time*/, std::int64_t /*offset*/,
                                    double /*deviation*/)
{
    static_cast<LocalDefinitions *>(data)->has_clock_offsets = true;
    return OTF2_CALLBACK_SUCCESS;
}

} // namespace

OTF2_ErrorCode collect_local_definitions(OTF2_Reader *reader, OTF2_DefReader *source,
                                         LocalDefinitions &definitions)
{
    const std::unique_ptr<OTF2_DefReaderCallbacks, void (*)(OTF2_DefReaderCallbacks *)> callbacks(
        OTF2_DefReaderCallbacks_New(), OTF2_DefReaderCallbacks_Delete);
    OTF2_DefReaderCallbacks_SetMappingTableCallback(callbacks.get(), note_mapping);
    OTF2_DefReaderCallbacks_SetClockOffsetCallback(callbacks.get(), note_clock_offset);
    return OTF2_Reader_RegisterDefCallbacks(reader, source, callbacks.get(), &definitions);
}

std::uint64_t read_directly(const File &file, std::uint64_t chunk_size, std::uint64_t most,
                            const LocalDefinitions &definitions, EventDecoder &decoder)
{
    if (definitions.has_clock_offsets)
        return 0;
    ChunkReader reader(definitions, decoder);
    for (std::uint64_t offset = 0;; offset += chunk_size) {
        std::vector<std::uint8_t> chunk = file.read(offset, chunk_size + padding);
        const std::size_t size = std::min<std::size_t>(chunk.size(), chunk_size);
        if (!reader.read(std::move(chunk), size, most))
            break;
    }
    decoder.attributes = {};
    return reader.events;
}

} // namespace tlog
