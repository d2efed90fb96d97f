#include "analysis/replay/write_definitions.h"

#include "analysis/base/progress.h"
#include "libtrace/convert/no_line.h"
#include "libtrace/format/records.h"

#include <otf2/OTF2_Definitions.h>

#include <span>

namespace tlog
{

static_assert(static_cast<int>(NoLine::c_library) == NO_LINE_C_LIBRARY, "they are in one order");

NewDefinitions::NewDefinitions(const Trace &trace)
    : trace_(trace), texts_(trace.texts.size(), NO_ID)
{
    const auto add = [&](const std::string &name, OTF2_Paradigm paradigm, OTF2_RegionRole role) {
        regions_.push_back(define_region(&all, name.c_str(), role, paradigm));
    };
    for (const Function &function : trace.functions)
        add(function.name, function.is_call() ? OTF2_PARADIGM_MPI : OTF2_PARADIGM_USER,
            OTF2_REGION_ROLE_FUNCTION);
    // In the order of AddedRegion.
    add("MPI_Waitall", OTF2_PARADIGM_MPI, OTF2_REGION_ROLE_FUNCTION);
    add("tlog flush", OTF2_PARADIGM_MEASUREMENT_SYSTEM, OTF2_REGION_ROLE_ARTIFICIAL);
    add("!$omp barrier", OTF2_PARADIGM_OPENMP, OTF2_REGION_ROLE_BARRIER);
    for (const Site &site : trace.sites)
        sites_.push_back(
            define_site(&all, (site.line == 0 ? site.label : site.path).c_str(), site.line));
    define_frames();
}

void NewDefinitions::define_frames()
{
    std::vector<std::uint32_t> contexts;
    for (const Frame &frame : trace_.frames) {
        const Routine &routine = trace_.routines[frame.routine];
        const function_region function{routine.name.c_str(), routine.module_path.c_str(),
                                       routine.source_path.c_str(), 0,
                                       static_cast<std::uint32_t>(routine.no_line)};
        const std::uint32_t flags =
            (frame.inlined ? CONTEXT_INLINED : 0) | (frame.cut_short ? CONTEXT_CUT_SHORT : 0);
        contexts.push_back(
            define_context(&all, {frame.caller == none ? NO_ID : contexts[frame.caller],
                                  site(frame.site), define_function(&all, &function), flags}));
    }
    for (const Place &place : trace_.places)
        if (place.frame != none && place.call_path != none)
            define_call_path(&all, {contexts[place.frame], text(place.call_path)});
}

std::uint32_t NewDefinitions::text(TextId id)
{
    if (texts_[id] == NO_ID)
        texts_[id] = string(trace_.texts[id]);
    return texts_[id];
}

std::uint32_t NewDefinitions::on_comm(definition_kind kind, CommId id, RankId rank)
{
    const Communicator *comm = id == none ? nullptr : &trace_.communicators[id];
    const bool is_self = !comm || comm->is_self;
    std::uint32_t &known = on_comms_[kind].at(pair_key(id, is_self ? rank : RankId(0)), NO_ID);
    if (known != NO_ID)
        return known;
    if (!is_self && comm->members.size() > trace_.ranks.size())
        throw TraceError("a communicator has more members than the trace has ranks");

    const comm_key head{id, TLOG_COMM_INTRA, is_self ? 0 : comm->first_group};
    std::vector<tlog_rank_range> ranges;
    for (const RankId member : is_self ? std::span<const RankId>(&rank, 1) : comm->members) {
        if (ranges.empty() || ranges.back().first + std::int64_t{ranges.back().count} != member)
            ranges.push_back({member, 1, 0});
        ++ranges.back().count;
    }
    bytes key{};
    bytes_add(&key, &head, sizeof head);
    bytes_add(&key, ranges.data(), ranges.size() * sizeof(tlog_rank_range));
    name_comm(&all, define_by_key(&all, DEFINE_COMM, &key), comm ? comm->name.c_str() : "MPI-IO");
    known = define_by_key(&all, kind, &key);
    bytes_free(&key);
    return known;
}

} // namespace tlog
