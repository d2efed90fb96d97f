#include "analysis/read/otf2_direct.h"

#include "analysis/read/otf2_meanings.h"
#include "libtrace/convert/otf2_layout.h"

#include <span>
#include <tuple>
#include <utility>

namespace tlog
{
namespace
{

// Reads the chunks of a file, one at a time.
class ChunkReader
{
public:
    ChunkReader(const File &file, std::uint64_t chunk_size) : file_(file), chunk_size_(chunk_size)
    {
    }

protected:
    [[gnu::noinline]] bool next_chunk()
    {
        // An event is decoded before its end is checked, and none that passes is longer than this.
        constexpr std::size_t padding = 1024;
        const std::size_t room = std::min(chunk_size_, file_.size());
        chunk_.resize(room + padding);
        const std::size_t size = file_.read_into({chunk_.data(), room}, offset_);
        std::fill_n(chunk_.data() + size, padding, 0);
        offset_ += chunk_size_;
        at_ = chunk_.data() + CHUNK_HEADER_SIZE;
        end_ = chunk_.data() + size;
        return at_ < end_ && chunk_[0] == MARKER_CHUNK && chunk_[1] == MARKER_LITTLE_ENDIAN;
    }

    [[gnu::always_inline]] std::uint8_t byte() { return *at_++; }

    template <class Number>
    [[gnu::always_inline]] Number number()
    {
        if (*at_ > sizeof(Number)) [[unlikely]] {
            sound_ &= byte() == MARKER_ALL_ONES && std::is_unsigned_v<Number>;
            return static_cast<Number>(UINT64_MAX);
        }
        return static_cast<Number>(take_trimmed(&at_));
    }

    // Where the record ends whose length comes next.
    [[gnu::always_inline]] const std::uint8_t *record_end()
    {
        std::uint64_t length = byte();
        if (length == MARKER_ALL_ONES) [[unlikely]] {
            length = take_fixed(&at_);
            sound_ &= length <= chunk_size_ && at_ <= end_ && length <= std::uint64_t(end_ - at_);
            return sound_ ? at_ + length : at_;
        }
        return at_ + length;
    }

    // Later versions of OTF2 may append fields.
    [[gnu::always_inline]] bool skip_to(const std::uint8_t *end)
    {
        const bool is_whole = sound_ && at_ <= end && end <= end_;
        at_ = end;
        return is_whole;
    }

    const std::uint8_t *at_ = nullptr;
    const std::uint8_t *end_ = nullptr;

private:
    const File &file_;
    std::uint64_t chunk_size_;
    std::uint64_t offset_ = 0;
    std::vector<std::uint8_t> chunk_;
    bool sound_ = true;
};

class DefinitionReader : public ChunkReader
{
public:
    using ChunkReader::ChunkReader;

    bool read(LocalDefinitions &definitions)
    {
        for (bool more = next_chunk(); more && at_ < end_;) {
            const std::uint8_t marker = byte();
            if (marker == MARKER_END_OF_FILE)
                return true;
            more = marker == MARKER_END_OF_CHUNK ? next_chunk() : read_record(marker, definitions);
        }
        return false;
    }

private:
    bool read_record(std::uint8_t marker, LocalDefinitions &definitions)
    {
        const std::uint8_t *end = record_end();
        if (marker == MARKER_MAPPING_TABLE && !read_mapping(std::min(end, end_), definitions))
            return false;
        if (marker == MARKER_CLOCK_OFFSET) {
            std::vector<LocalDefinitions::ClockOffset> &offsets = definitions.clock_offsets;
            offsets.push_back({take_fixed(&at_), number<std::int64_t>()});
            if (offsets.size() > 1 && offsets.back().tick <= offsets.end()[-2].tick)
                return false;
        }
        return marker >= MARKER_MAPPING_TABLE && skip_to(end);
    }

    bool read_mapping(const std::uint8_t *end, LocalDefinitions &definitions)
    {
        const std::uint8_t type = byte();
        const auto count = number<std::uint64_t>();
        const std::uint8_t mode = byte();
        if (type >= OTF2_MAPPING_MAX || mode > OTF2_ID_MAP_SPARSE ||
            std::exchange(has_table_[type], true))
            return false;
        for (std::uint64_t index = 0; index < count; ++index) {
            if (at_ >= end)
                return false;
            const std::uint64_t local =
                mode == OTF2_ID_MAP_SPARSE ? number<std::uint64_t>() : index;
            const auto global = static_cast<std::uint32_t>(number<std::uint64_t>());
            if (local <= UINT32_MAX)
                definitions.global_ids[type].set(static_cast<std::uint32_t>(local), global);
        }
        return true;
    }

    std::array<bool, OTF2_MAPPING_MAX> has_table_{};
};

constexpr OTF2_MappingType mapping_of(char field)
{
    constexpr std::pair<char, OTF2_MappingType> references[] = {
        {'C', OTF2_MAPPING_COMM},      {'G', OTF2_MAPPING_INTERRUPT_GENERATOR},
        {'H', OTF2_MAPPING_IO_HANDLE}, {'P', OTF2_MAPPING_PARAMETER},
        {'R', OTF2_MAPPING_REGION},    {'S', OTF2_MAPPING_STRING},
        {'W', OTF2_MAPPING_RMA_WIN},   {'X', OTF2_MAPPING_CALLING_CONTEXT}};
    return std::ranges::find(references, field, &std::pair<char, OTF2_MappingType>::first)->second;
}

class EventReader : public ChunkReader
{
public:
    EventReader(const File &file, std::uint64_t chunk_size, const LocalDefinitions &definitions,
                EventDecoder &decoder)
        : ChunkReader(file, chunk_size), definitions_(definitions),
          offsets_(definitions.clock_offsets), decoder_(decoder)
    {
    }

    [[gnu::flatten]] void read(std::uint64_t most)
    {
        for (bool more = next_chunk(); more && decoder_.events < most && at_ < end_;) {
            std::uint8_t marker = byte();
            if (marker == MARKER_TIMESTAMP) {
                time_ = time_of(decoder_.tables, corrected(take_fixed(&at_)));
                if (!decoder_.advance_to(time_))
                    return;
                marker = byte();
            }
            more = marker == MARKER_END_OF_CHUNK ? next_chunk() : read_event(marker);
        }
    }

private:
    [[gnu::always_inline]] OTF2_TimeStamp corrected(OTF2_TimeStamp tick)
    {
        return offsets_.size() < 2 ? tick : with_offset(tick);
    }

    // As the library does it: by the line through the offsets around it, or the nearest two.
    OTF2_TimeStamp with_offset(OTF2_TimeStamp tick)
    {
        while (offsets_.size() > 2 && tick > offsets_[1].tick)
            offsets_ = offsets_.subspan(1);
        const auto between = [](std::uint64_t from, std::uint64_t to) {
            return static_cast<double>(static_cast<std::int64_t>(to - from));
        };
        const auto &[begin, offset] = offsets_[0];
        const double slope = between(offset, offsets_[1].offset) / between(begin, offsets_[1].tick);
        return tick + offset + std::llrint(slope * between(begin, tick));
    }

    [[gnu::always_inline]] std::uint32_t reference(OTF2_MappingType type)
    {
        const auto local = number<std::uint32_t>();
        return definitions_.global_ids[type].get(local, local);
    }

    template <char field>
    [[gnu::always_inline]] auto take()
    {
        if constexpr (field == 'b')
            return byte();
        else if constexpr (field == 'w')
            return number<std::uint32_t>();
        else if constexpr (field == 'q')
            return number<std::uint64_t>();
        else if constexpr (field == 's')
            return number<std::int64_t>();
        else if constexpr (field == 't')
            return corrected(take_fixed(&at_));
        else
            return reference(std::integral_constant<OTF2_MappingType, mapping_of(field)>::value);
    }

    [[gnu::always_inline]] bool read_value(OTF2_Type type, OTF2_AttributeValue &value)
    {
        switch (type) {
        case OTF2_TYPE_SOURCE_CODE_LOCATION:
            value.sourceCodeLocationRef = reference(OTF2_MAPPING_SOURCE_CODE_LOCATION);
            return true;
        case OTF2_TYPE_STRING:
            value.stringRef = reference(OTF2_MAPPING_STRING);
            return true;
        case OTF2_TYPE_COMM:
            value.commRef = reference(OTF2_MAPPING_COMM);
            return true;
        case OTF2_TYPE_INT32:
            value.int32 = number<std::int32_t>();
            return true;
        case OTF2_TYPE_UINT8:
        case OTF2_TYPE_INT8:
            value.uint8 = byte();
            return true;
        case OTF2_TYPE_DOUBLE:
            value.uint64 = take_fixed(&at_);
            return true;
        default:
            // The other references are to nothing that tlog reads.
            value.uint64 = number<std::uint64_t>();
            return type == OTF2_TYPE_UINT32 || type == OTF2_TYPE_UINT64 ||
                   type == OTF2_TYPE_INT64 ||
                   (type > OTF2_TYPE_STRING && type <= OTF2_TYPE_LOCATION_GROUP);
        }
    }

    [[gnu::flatten, gnu::noinline]] bool read_attributes(Decoded &record)
    {
        const std::uint8_t *end = record_end();
        for (auto count = number<std::uint32_t>(); count > 0; --count) {
            const OTF2_AttributeRef ref = reference(OTF2_MAPPING_ATTRIBUTE);
            const OTF2_Type type = byte();
            OTF2_AttributeValue value{.uint64 = 0};
            if (!read_value(type, value) || at_ > end)
                return false;
            record.take_attribute(ref, type, value);
        }
        record.end_attributes();
        return skip_to(end);
    }

    bool read_metric(Decoded &record)
    {
        const std::uint8_t *end = record_end();
        const OTF2_MetricRef ref = reference(OTF2_MAPPING_METRIC);
        const std::uint8_t count = byte();
        std::array<OTF2_MetricValue, CORE_MEMBERS> values{}; // no later one is of use
        for (std::size_t index = 0; index < count && index < values.size(); ++index) {
            byte();
            values[index].unsigned_int = number<std::uint64_t>();
        }
        meaning::Metric(record, ref, count, nullptr, values.data());
        return skip_to(end);
    }

    template <event_kind kind, std::size_t... index>
    [[gnu::always_inline]] bool read_fields(auto mean, std::index_sequence<index...> /*fields*/)
    {
        constexpr bool has_length = event_has_length(kind);
        const std::uint8_t *end = has_length ? record_end() : nullptr;
        // Braces evaluate the fields in order.
        std::apply(mean, std::tuple{take<event_fields(kind)[index]>()...});
        return skip_to(has_length ? end : at_);
    }

    [[gnu::always_inline]] bool read_record(std::uint8_t marker, Decoded &record)
    {
        switch (marker) {
#define TLOG_ROW(name, their_name, id, count, fields)                                              \
    case id:                                                                                       \
        return read_fields<EVENT_##name>(                                                          \
            [&](auto... values) { meaning::their_name(record, values...); },                       \
            std::make_index_sequence<count>());
            TLOG_OTF2_EVENTS(TLOG_ROW)
#undef TLOG_ROW
        case EVENT_METRIC:
            return read_metric(record);
        default:
            return false;
        }
    }

    [[gnu::always_inline]] bool read_event(std::uint8_t marker)
    {
        Decoded record(decoder_, time_);
        if (marker == MARKER_ATTRIBUTES) {
            if (!read_attributes(record))
                return false;
            marker = byte();
        }
        if (time_ == distant_past || !read_record(marker, record))
            return false;
        decoder_.sink.take(record);
        ++decoder_.events;
        return true;
    }

    const LocalDefinitions &definitions_;
    std::span<const LocalDefinitions::ClockOffset> offsets_; // the earlier ones have passed
    EventDecoder &decoder_;
    Time time_ = distant_past;
};

} // namespace

bool read_directly(const File &file, std::uint64_t chunk_size, LocalDefinitions &definitions)
{
    return DefinitionReader(file, chunk_size).read(definitions);
}

void read_directly(const File &file, std::uint64_t chunk_size, std::uint64_t most,
                   const LocalDefinitions &definitions, EventDecoder &decoder)
{
    EventReader(file, chunk_size, definitions, decoder).read(most);
}

} // namespace tlog
