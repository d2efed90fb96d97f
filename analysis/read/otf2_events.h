// Turns the events of one OTF2 location into records.
#pragma once

#include "analysis/read/otf2_definitions.h"
#include "analysis/read/source.h"

#include <span>

namespace tlog
{

struct Attribute {
    OTF2_AttributeRef ref = OTF2_UNDEFINED_ATTRIBUTE;
    OTF2_Type type = OTF2_TYPE_NONE;
    OTF2_AttributeValue value{};
};

// The user data of the callbacks.
struct EventDecoder {
    const Otf2Tables &tables;
    const Trace &trace;
    RankId rank;
    RecordSink &sink;

    std::span<const Attribute> attributes{}; // for a callback that gets no OTF2_AttributeList
    CoreReading reading{};                   // of the latest record that had one
    Time last_time = dawn;
    std::exception_ptr failure = nullptr; // the sink's, which must not pass through OTF2's C frames
};

void set_event_callbacks(OTF2_EvtReaderCallbacks *set);

// Some of the same callbacks, for read_directly().
struct DirectCallbacks {
    OTF2_EvtReaderCallback_Enter enter;
    OTF2_EvtReaderCallback_Leave leave;
    OTF2_EvtReaderCallback_MpiSend send;
    OTF2_EvtReaderCallback_MpiRecv receive;
    OTF2_EvtReaderCallback_MpiIsend isend;
    OTF2_EvtReaderCallback_MpiIsendComplete isend_complete;
    OTF2_EvtReaderCallback_MpiIrecvRequest irecv_request;
    OTF2_EvtReaderCallback_MpiIrecv irecv;
    OTF2_EvtReaderCallback_MpiRequestTest request_test;
    OTF2_EvtReaderCallback_MpiCollectiveBegin collective_begin;
    OTF2_EvtReaderCallback_MpiCollectiveEnd collective_end;
    OTF2_EvtReaderCallback_NonBlockingCollectiveRequest icollective_request;
    OTF2_EvtReaderCallback_NonBlockingCollectiveComplete icollective_complete;
    OTF2_EvtReaderCallback_ThreadFork thread_fork;
    OTF2_EvtReaderCallback_ThreadJoin thread_join;
    OTF2_EvtReaderCallback_ThreadTeamBegin team_begin;
    OTF2_EvtReaderCallback_ThreadTeamEnd team_end;
    OTF2_EvtReaderCallback_CallingContextSample sample;
    OTF2_EvtReaderCallback_Metric metric;
};
DirectCallbacks direct_callbacks();

} // namespace tlog
