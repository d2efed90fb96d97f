#include "cli/replay/options.h"

#include "analysis/model/lookup.h"
#include "analysis/names/own_code.h"
#include "analysis/network/model.h"
#include "analysis/replay/costs.h"
#include "analysis/wording/wording.h"
#include "cli/quantity.h"
#include "cli/scope.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace tlog::cli
{
namespace
{

using Names = std::initializer_list<const char *>;

void refuse(const Arguments &arguments, Names options, const char *reason)
{
    for (const char *option : options)
        if (arguments.has(option))
            throw UsageError(fmt::format("{} {}", option, reason));
}

Quantity byte_count(double most)
{
    return {"a size such as 512 or 8KiB", 0, most, size_units(), true};
}

Quantity whole_number(const char *description, double least, double most)
{
    return {description, least, most, {{"", 1}}, true};
}

Quantity time_span(const char *description, double least_s, double most_s)
{
    return {description,
            least_s,
            most_s,
            {{"", 1},
             {"s", 1},
             {"ms", 1e-3},
             {"us", 1e-6},
             {"\u00b5s", 1e-6},
             {"ns", 1e-9},
             {"ps", 1e-12}}};
}

template <class Number>
void set_from(const Arguments &arguments, const char *option, const Quantity &quantity,
              Number &number)
{
    if (const auto value = get_quantity(arguments, option, quantity))
        number = static_cast<Number>(*value);
}

// Of "NAME=FACTOR"; the name may hold any sign.
std::pair<std::string, double> split_factor(const std::string &option, const std::string &text)
{
    const std::size_t sign = text.rfind('=');
    if (sign == std::string::npos || sign == 0)
        throw UsageError(fmt::format("{} takes {}=FACTOR, not '{}'", option,
                                     option == "--faster-rank" ? "RANK" : "NAME", text));
    return {text.substr(0, sign), parse_quantity(option, text.substr(sign + 1),
                                                 {"a factor from 0.001 to 1e9", 1e-3, 1e9})};
}

Selection select_by(const Trace &trace, const std::string &limit, const std::string &value)
{
    if (value.empty())
        throw UsageError("the name of a region cannot be empty");
    Arguments arguments;
    arguments.options[limit] = value;
    return select(trace, parse_limits(arguments));
}

void plan_line(const Arguments &arguments, ReplayPlan &plan)
{
    const Quantity rate = {"a rate such as 10GB/s or 100Gbit/s",
                           1,
                           1e18,
                           {{"", 1},
                            {"B/s", 1},
                            {"kB/s", 1e3},
                            {"MB/s", 1e6},
                            {"GB/s", 1e9},
                            {"TB/s", 1e12},
                            {"MiB/s", 1 << 20},
                            {"GiB/s", 1 << 30},
                            {"Mbit/s", 1e6 / 8},
                            {"Gbit/s", 1e9 / 8}}};
    const double latency_s =
        get_quantity(arguments, "--latency", time_span("a time such as 2us", 0, 1e3)).value_or(0);
    const std::optional<double> bandwidth = get_quantity(arguments, "--bandwidth", rate);
    plan.network = "model";
    plan.what_if.network = NetworkKind::modelled;
    plan.what_if.message_s = CostLine{latency_s, bandwidth ? 1 / *bandwidth : 0};
    plan.changes.push_back(
        fmt::format("a network with {} and {}",
                    latency_s > 0 ? "a latency of " + wording::duration(latency_s) : "no latency",
                    bandwidth ? fmt::format("a bandwidth of {:.4g} GB/s", *bandwidth / 1e9)
                              : "no limit on bandwidth"));
}

NamedFunction plan_function(const Trace &trace, const std::string &name, ReplayPlan &plan)
{
    NamedFunction function = find_function(trace, name);
    if (plan.functions.empty() || plan.functions.front().name != function.name)
        plan.functions.push_back(function);
    return function;
}

bool asks_for_balance(const Arguments &arguments)
{
    return arguments.has("--balance") || arguments.has("--balance-function") ||
           arguments.has("--balance-region");
}

void plan_balance(const Arguments &arguments, const Trace &trace, ReplayPlan &plan)
{
    Balancing balancing;
    balancing.each_step = arguments.has("--each-step");
    std::string work = "all work";
    if (const auto name = arguments.get("--balance-function")) {
        const NamedFunction function = plan_function(trace, *name, plan);
        balancing.scope = function.scope;
        work = "the work in " + function.label;
    } else if (const auto region = arguments.get("--balance-region")) {
        balancing.scope.region = select_by(trace, "--region", *region).region;
        balancing.among_all = false;
        work = "the work in region " + *region;
    }
    plan.changes.push_back(work + " balanced" + (balancing.each_step ? " in each step" : ""));
    plan.what_if.balancing = std::move(balancing);
}

void plan_overlap(const std::string &list, const Trace &trace, ReplayPlan &plan)
{
    for (std::size_t begin = 0, end = 0; begin <= list.size(); begin = end + 1) {
        end = std::min(list.find(',', begin), list.size());
        const std::string site = list.substr(begin, end - begin);
        const std::size_t known = plan.what_if.overlapped.size();
        for (PlaceId place = 0; place < trace.places.size() && !site.empty(); ++place)
            if (const Function &function = function_of(trace, place);
                function.role != Role::init && function.role != Role::finalize &&
                (site_label(trace, place) == site || own_site_label(trace, place) == site ||
                 trace.places[place].label == site || function.name == site))
                plan.what_if.overlapped.push_back(place);
        if (plan.what_if.overlapped.size() == known)
            throw UsageError(fmt::format("the trace has no call to overlap at '{}'; 'tlog report "
                                         "--csv call_paths' lists its sites",
                                         site));
        plan.changes.push_back(
            fmt::format("{} overlapped with the computing after it",
                        site.starts_with("MPI_") ? "each " + site : "the call at " + site));
    }
}

} // namespace

mesh::Shape shape_from(const Arguments &arguments)
{
    mesh::Shape shape;
    shape.is_torus = arguments.get("--network") == "torus";
    if (arguments.get("--traffic") == "random")
        shape.packet_bytes = mesh::random_packet_bytes;
    if (const auto size = arguments.get("--size")) {
        const Quantity side = whole_number("two sides up to 1024, such as 32x32", 1, 1024);
        const std::size_t sign = size->find('x');
        if (sign == std::string::npos)
            throw UsageError(fmt::format("--size takes {}, not '{}'", side.description, *size));
        shape.width =
            static_cast<mesh::Node>(parse_quantity("--size", size->substr(0, sign), side));
        shape.height =
            static_cast<mesh::Node>(parse_quantity("--size", size->substr(sign + 1), side));
    }
    const std::string routing = arguments.get("--routing").value_or(name_of(shape.routing));
    if (routing == name_of(mesh::Routing::cross_line))
        shape.routing = mesh::Routing::cross_line;
    else if (routing != name_of(shape.routing))
        throw UsageError("--routing takes dimension-order or cross-line, not '" + routing + "'");
    set_from(arguments, "--packet-bytes", byte_count(1e9), shape.packet_bytes);
    set_from(arguments, "--link-bytes", byte_count(1e9), shape.link_bytes);
    set_from(arguments, "--channels", whole_number("a number such as 4", 0, 1e9), shape.channels);
    shape.check();
    return shape;
}

mesh::Traffic traffic_from(const Arguments &arguments)
{
    using mesh::Pattern;
    refuse(arguments,
           {"--latency", "--bandwidth", "--eager-limit", "--balance", "--balance-region",
            "--balance-function", "--each-step", "--faster-rank", "--faster-region",
            "--faster-function", "--progress", "--overlap", "--otf2", "--clock"},
           "needs a trace, not --traffic");
    if (const auto network = arguments.get("--network");
        network && network != "mesh" && network != "torus")
        throw UsageError("with --traffic, --network takes mesh or torus");
    const std::string name = arguments.get("--traffic").value_or("");
    mesh::Traffic traffic;
    for (const Pattern pattern : {Pattern::cg, Pattern::mg})
        traffic.pattern = name == name_of(pattern) ? pattern : traffic.pattern;
    if (name != name_of(traffic.pattern))
        throw UsageError("--traffic takes random, cg or mg, not '" + name + "'");
    if (traffic.pattern == Pattern::random)
        refuse(arguments, {"--messages", "--message-bytes"}, "is for --traffic cg or mg");
    else
        refuse(arguments, {"--load", "--raised-load", "--clocks", "--seed"},
               "is for --traffic random");

    const Quantity load = {"a load from 0 to 100, such as 0.5", 0, 100};
    set_from(arguments, "--load", load, traffic.load);
    set_from(arguments, "--raised-load", load, traffic.raised_load);
    set_from(arguments, "--clocks", whole_number("a number such as 80000", 1, 1e15),
             traffic.clocks);
    set_from(arguments, "--seed", whole_number("a number such as 7", 0, 1e15), traffic.seed);
    set_from(arguments, "--messages", whole_number("a number from 1 to 1000000", 1, 1e6),
             traffic.messages);
    set_from(arguments, "--message-bytes", byte_count(1e12), traffic.message_bytes);
    return traffic;
}

ReplayPlan plan_network(const Arguments &arguments)
{
    ReplayPlan plan;
    WhatIf &what_if = plan.what_if;
    const std::string network = arguments.get("--network").value_or(plan.network);
    refuse(arguments,
           {"--load", "--raised-load", "--clocks", "--seed", "--messages", "--message-bytes"},
           "needs --traffic");
    if (arguments.has("--network"))
        refuse(arguments, {"--latency", "--bandwidth"}, "cannot be combined with --network");
    if (network != "mesh" && network != "torus")
        refuse(arguments,
               {"--size", "--routing", "--packet-bytes", "--link-bytes", "--channels", "--clock",
                "--svg"},
               "needs --network mesh or --network torus");
    if (!asks_for_balance(arguments))
        refuse(arguments, {"--each-step"},
               "needs --balance, --balance-function or --balance-region");
    if (arguments.has("--balance"))
        refuse(arguments, {"--balance-function", "--balance-region"},
               "cannot be combined with --balance");
    if (arguments.has("--balance-function"))
        refuse(arguments, {"--balance-region"}, "cannot be combined with --balance-function");

    plan.network = network;
    if (arguments.has("--latency") || arguments.has("--bandwidth")) {
        plan_line(arguments, plan);
    } else if (network == "ideal") {
        what_if.network = NetworkKind::ideal;
        plan.changes.emplace_back("an ideal network");
    } else if (network == "mesh" || network == "torus") {
        what_if.network = NetworkKind::packets;
        what_if.mesh = shape_from(arguments);
        if (const auto clock_s = get_quantity(arguments, "--clock",
                                              time_span("a time from 1ps to 1ms", 1e-12, 1e-3)))
            what_if.clock_ps = std::round(*clock_s * 1e12);
        plan.changes.push_back(fmt::format("a {}, and a clock of {:g} ns", describe(what_if.mesh),
                                           what_if.clock_ps / 1e3));
    } else if (network != "recorded") {
        const NetworkModel model = load_network(network);
        plan.network = "model";
        what_if.network = NetworkKind::modelled;
        what_if.eager_limit = model.eager_limit;
        what_if.message_s = [model](std::uint64_t bytes) { return model.time_s(bytes); };
        plan.changes.push_back("the network of " + network);
    }
    if (const auto limit = get_quantity(arguments, "--eager-limit", byte_count(1e18)))
        what_if.eager_limit = static_cast<std::uint64_t>(*limit);
    return plan;
}

void plan_program(const Arguments &arguments, const Trace &trace, ReplayPlan &plan)
{
    WhatIf &what_if = plan.what_if;
    if (const auto text = arguments.get("--faster-rank")) {
        const auto [list, factor] = split_factor("--faster-rank", *text);
        const std::vector<RankId> ranks = select_by(trace, "--ranks", list).ranks;
        for (const RankId rank : ranks)
            what_if.speedups.push_back({{rank}, factor});
        plan.changes.push_back(
            fmt::format("{} computing {:g} times as fast", wording::ranks(ranks), factor));
    }
    if (const auto text = arguments.get("--faster-region")) {
        const auto [name, factor] = split_factor("--faster-region", *text);
        what_if.speedups.push_back({{no_rank, select_by(trace, "--region", name).region}, factor});
        plan.changes.push_back(fmt::format("region {} computing {:g} times as fast", name, factor));
    }
    if (const auto text = arguments.get("--faster-function")) {
        const auto [name, factor] = split_factor("--faster-function", *text);
        const NamedFunction function = plan_function(trace, name, plan);
        what_if.speedups.push_back({function.scope, factor});
        plan.changes.push_back(
            fmt::format("{} computing {:g} times as fast", function.label, factor));
    }
    if (asks_for_balance(arguments))
        plan_balance(arguments, trace, plan);
    what_if.full_progress = arguments.has("--progress");
    if (what_if.full_progress)
        plan.changes.emplace_back("full progress in the background");
    if (const auto list = arguments.get("--overlap"))
        plan_overlap(*list, trace, plan);
}

std::string describe(const mesh::Shape &shape)
{
    return fmt::format("{} of {} x {} nodes with {} routing, {}-byte packets, {} a clock, {}",
                       shape.is_torus ? "torus" : "mesh", shape.width, shape.height,
                       name_of(shape.routing), shape.packet_bytes,
                       wording::counted(shape.link_bytes, "byte"),
                       wording::counted(shape.channels, "virtual channel"));
}

std::string describe(const mesh::Traffic &traffic)
{
    if (traffic.pattern == mesh::Pattern::random)
        return fmt::format("Uniform random traffic at a load of {:g}, and {:g} from clock {} to {}",
                           traffic.load, traffic.raised_load, wording::number(mesh::raised_from),
                           wording::number(mesh::raised_to));
    return fmt::format("{}-like traffic, {} of {} from each node",
                       traffic.pattern == mesh::Pattern::cg ? "CG" : "MG",
                       wording::counted(traffic.messages, "message"),
                       wording::size(static_cast<double>(traffic.message_bytes)));
}

} // namespace tlog::cli
