#include "analysis/read/otf2_definitions.h"

#include <memory>

namespace tlog
{
namespace
{

RawDefinitions &raw_of(void *data)
{
    return *static_cast<RawDefinitions *>(data);
}

// The first definition of a reference holds.
template <class Map>
OTF2_CallbackCode define(void *data, Map RawDefinitions::*map, typename Map::key_type self,
                         typename Map::mapped_type value)
{
    RawDefinitions &raw = raw_of(data);
    const std::size_t before = (raw.*map).size();
    (raw.*map).insert((raw.*map).end(), {self, std::move(value)});
    raw.repeated += (raw.*map).size() == before ? 1 : 0;
    return OTF2_CALLBACK_SUCCESS;
}

OTF2_CallbackCode on_group(void *data, OTF2_GroupRef self, OTF2_StringRef /*name*/,
                           OTF2_GroupType type, OTF2_Paradigm paradigm, OTF2_GroupFlag flags,
                           std::uint32_t size, const std::uint64_t *members)
{
    if (paradigm != OTF2_PARADIGM_MPI)
        return OTF2_CALLBACK_SUCCESS;
    if (type == OTF2_GROUP_TYPE_COMM_LOCATIONS && raw_of(data).world.empty())
        raw_of(data).world.assign(members, members + size);
    if (type != OTF2_GROUP_TYPE_COMM_GROUP && type != OTF2_GROUP_TYPE_COMM_SELF)
        return OTF2_CALLBACK_SUCCESS;
    return define(data, &RawDefinitions::groups, self,
                  {type == OTF2_GROUP_TYPE_COMM_SELF,
                   (flags & OTF2_GROUP_FLAG_GLOBAL_MEMBERS) != 0,
                   {members, members + size}});
}

void set_callbacks(OTF2_GlobalDefReaderCallbacks *set)
{
    using Raw = RawDefinitions;
    OTF2_GlobalDefReaderCallbacks_SetGroupCallback(set, on_group);
    OTF2_GlobalDefReaderCallbacks_SetClockPropertiesCallback(
        set,
        [](void *data, auto resolution, auto offset, auto length, auto date) -> OTF2_CallbackCode {
            raw_of(data).ticks_per_second = resolution;
            raw_of(data).first_tick = offset;
            raw_of(data).length = length;
            raw_of(data).realtime = date;
            return OTF2_CALLBACK_SUCCESS;
        });
    OTF2_GlobalDefReaderCallbacks_SetStringCallback(set, [](void *data, auto self, auto text) {
        return define(data, &Raw::strings, self, text);
    });
    OTF2_GlobalDefReaderCallbacks_SetAttributeCallback(
        set, [](void *data, auto self, auto name, auto, auto) {
            return define(data, &Raw::attributes, self, name);
        });
    OTF2_GlobalDefReaderCallbacks_SetParameterCallback(
        set, [](void *data, auto self, auto name, auto) {
            return define(data, &Raw::parameters, self, name);
        });
    OTF2_GlobalDefReaderCallbacks_SetSystemTreeNodeCallback(
        set, [](void *data, auto self, auto name, auto, auto) {
            return define(data, &Raw::nodes, self, name);
        });
    OTF2_GlobalDefReaderCallbacks_SetRegionCallback(
        set, [](void *data, auto self, auto name, auto, auto description, auto role, auto paradigm,
                auto, auto file, auto...) {
            return define(data, &Raw::regions, self, {name, role, paradigm, description, file});
        });
    OTF2_GlobalDefReaderCallbacks_SetLocationGroupCallback(
        set, [](void *data, auto self, auto, auto type, auto node, auto creator) {
            return define(data, &Raw::processes, self, {type, node, creator});
        });
    OTF2_GlobalDefReaderCallbacks_SetLocationCallback(
        set, [](void *data, auto self, auto name, auto type, auto events, auto process) {
            return define(data, &Raw::locations, self, {name, type, events, process});
        });
    OTF2_GlobalDefReaderCallbacks_SetCommCallback(
        set, [](void *data, auto self, auto name, auto group, auto, auto) {
            return define(data, &Raw::comms, self, {name, group, OTF2_UNDEFINED_GROUP});
        });
    OTF2_GlobalDefReaderCallbacks_SetInterCommCallback(
        set, [](void *data, auto self, auto name, auto first, auto second, auto, auto) {
            return define(data, &Raw::comms, self, {name, first, second});
        });
    OTF2_GlobalDefReaderCallbacks_SetRmaWinCallback(
        set, [](void *data, auto self, auto, auto comm, auto) {
            return define(data, &Raw::windows, self, comm);
        });
    OTF2_GlobalDefReaderCallbacks_SetSourceCodeLocationCallback(
        set, [](void *data, auto self, auto file, auto line) {
            return define(data, &Raw::lines, self, {file, line});
        });
    OTF2_GlobalDefReaderCallbacks_SetCallingContextCallback(
        set, [](void *data, auto self, auto region, auto line, auto parent) {
            return define(data, &Raw::contexts, self, {region, line, parent});
        });
    OTF2_GlobalDefReaderCallbacks_SetInterruptGeneratorCallback(
        set, [](void *data, auto self, auto, auto mode, auto base, auto exponent, auto period) {
            return define(data, &Raw::sample_timers, self, {mode, base, exponent, period});
        });
    OTF2_GlobalDefReaderCallbacks_SetMetricMemberCallback(
        set, [](void *data, auto self, auto name, auto...) {
            return define(data, &Raw::metric_members, self, name);
        });
    OTF2_GlobalDefReaderCallbacks_SetMetricClassCallback(
        set, [](void *data, auto self, auto size, auto members, auto...) {
            return define(data, &Raw::metrics, self, {members, members + size});
        });
    OTF2_GlobalDefReaderCallbacks_SetCallingContextPropertyCallback(
        set, [](void *data, auto context, auto name, auto type, auto value) -> OTF2_CallbackCode {
            raw_of(data).context_properties.push_back({context, name, type, value});
            return OTF2_CALLBACK_SUCCESS;
        });
    OTF2_GlobalDefReaderCallbacks_SetLocationGroupPropertyCallback(
        set, [](void *data, auto process, auto name, auto type, auto value) -> OTF2_CallbackCode {
            raw_of(data).properties.push_back({process, name, type, value});
            return OTF2_CALLBACK_SUCCESS;
        });
}

} // namespace

OTF2_ErrorCode read_definitions(OTF2_Reader *reader, std::uint64_t most, RawDefinitions &raw,
                                std::uint64_t &count)
{
    OTF2_GlobalDefReader *definitions = OTF2_Reader_GetGlobalDefReader(reader);
    const std::unique_ptr<OTF2_GlobalDefReaderCallbacks, void (*)(OTF2_GlobalDefReaderCallbacks *)>
        callbacks(OTF2_GlobalDefReaderCallbacks_New(), OTF2_GlobalDefReaderCallbacks_Delete);
    if (!definitions || !callbacks)
        return OTF2_ERROR_INVALID_DATA;
    set_callbacks(callbacks.get());
    OTF2_Reader_RegisterGlobalDefCallbacks(reader, definitions, callbacks.get(), &raw);
    return OTF2_Reader_ReadGlobalDefinitions(reader, definitions, most, &count);
}

} // namespace tlog
