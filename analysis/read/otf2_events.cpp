#include "analysis/read/otf2_meanings.h"
#include "libtrace/convert/otf2_layout.h"

#include <exception>
#include <memory>

namespace tlog
{
namespace
{

struct Reading {
    EventDecoder &decoder;
    std::exception_ptr failure = nullptr; // the sink's, which must not pass through OTF2's C frames
};

[[gnu::noinline]] Decoded begin_record(Reading &reading, OTF2_TimeStamp tick,
                                       const OTF2_AttributeList *list)
{
    Decoded record(reading.decoder, time_of(reading.decoder.tables, tick));
    for (std::uint32_t index = 0; index < OTF2_AttributeList_GetNumberOfElements(list); ++index) {
        OTF2_AttributeRef ref = OTF2_UNDEFINED_ATTRIBUTE;
        OTF2_Type type = OTF2_TYPE_NONE;
        OTF2_AttributeValue value{};
        OTF2_AttributeList_GetAttributeByIndex(list, index, &ref, &type, &value);
        record.take_attribute(ref, type, value);
    }
    record.end_attributes();
    return record;
}

[[gnu::noinline]] OTF2_CallbackCode deliver(Reading &reading, const Record &record)
{
    if (!reading.decoder.advance_to(record.time))
        return OTF2_CALLBACK_INTERRUPT;
    try {
        reading.decoder.sink.take(record);
    } catch (...) {
        reading.failure = std::current_exception();
        return OTF2_CALLBACK_INTERRUPT;
    }
    ++reading.decoder.events;
    return OTF2_CALLBACK_SUCCESS;
}

void set_callbacks(OTF2_EvtReaderCallbacks *set)
{
#define TLOG_SET(name)                                                                             \
    OTF2_EvtReaderCallbacks_Set##name##Callback(                                                   \
        set, [](auto, auto tick, auto, void *data, auto list, auto... fields) {                    \
            Decoded record = begin_record(*static_cast<Reading *>(data), tick, list);              \
            meaning::name(record, fields...);                                                      \
            return deliver(*static_cast<Reading *>(data), record);                                 \
        });
#define TLOG_ROW(name, their_name, id, count, fields) TLOG_SET(their_name)
    TLOG_OTF2_EVENTS(TLOG_ROW)
    TLOG_SET(Metric)
    TLOG_SET(Unknown)
#undef TLOG_ROW
#undef TLOG_SET
}

} // namespace

bool read_by_library(OTF2_Reader *reader, OTF2_LocationRef location, std::uint64_t most,
                     EventDecoder &decoder)
{
    OTF2_EvtReader *events = OTF2_Reader_GetEvtReader(reader, location);
    if (!events)
        return false;
    Reading reading{decoder};
    std::uint64_t count = 0;
    OTF2_ErrorCode status = OTF2_Reader_ReadLocalEvents(reader, events, decoder.events, &count);
    if (status == OTF2_SUCCESS && count == decoder.events) {
        const std::unique_ptr<OTF2_EvtReaderCallbacks, void (*)(OTF2_EvtReaderCallbacks *)>
            callbacks(OTF2_EvtReaderCallbacks_New(), OTF2_EvtReaderCallbacks_Delete);
        set_callbacks(callbacks.get());
        OTF2_Reader_RegisterEvtCallbacks(reader, events, callbacks.get(), &reading);
        const std::uint64_t before = decoder.events;
        status = OTF2_Reader_ReadLocalEvents(reader, events, most - before, &count);
        // A newer library has records for which there is no callback here.
        if (status == OTF2_SUCCESS)
            decoder.events = before + count;
    }
    OTF2_Reader_CloseEvtReader(reader, events);
    if (reading.failure)
        std::rethrow_exception(reading.failure);
    return status == OTF2_SUCCESS;
}

std::vector<std::string> read_program(OTF2_Reader *reader, OTF2_LocationRef location,
                                      const Otf2Tables &tables, const Trace &trace)
{
    OTF2_EvtReader *events = OTF2_Reader_GetEvtReader(reader, location);
    if (!events)
        return {};
    const std::unique_ptr<OTF2_EvtReaderCallbacks, void (*)(OTF2_EvtReaderCallbacks *)> callbacks(
        OTF2_EvtReaderCallbacks_New(), OTF2_EvtReaderCallbacks_Delete);
    std::vector<OTF2_StringRef> refs;
    OTF2_EvtReaderCallbacks_SetProgramBeginCallback(
        callbacks.get(),
        [](auto, auto, auto, void *data, auto, auto name, auto count,
           auto arguments) -> OTF2_CallbackCode {
            auto &found = *static_cast<std::vector<OTF2_StringRef> *>(data);
            found.push_back(name);
            found.insert(found.end(), arguments, arguments + count);
            return OTF2_CALLBACK_SUCCESS;
        });
    OTF2_Reader_RegisterEvtCallbacks(reader, events, callbacks.get(), &refs);
    std::uint64_t count = 0;
    OTF2_Reader_ReadLocalEvents(reader, events, 1, &count);
    OTF2_Reader_CloseEvtReader(reader, events);
    std::vector<std::string> words;
    for (const OTF2_StringRef ref : refs) {
        const TextId text = tables.texts.get(ref, none);
        if (text == none)
            return {};
        words.push_back(trace.texts[text]);
    }
    return words;
}

} // namespace tlog
