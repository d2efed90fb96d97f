// From the options of tlog replay to what they ask for. All throw UsageError.
#pragma once

#include "analysis/mesh/traffic.h"
#include "analysis/model/trace.h"
#include "analysis/replay/what_if.h"
#include "cli/command.h"
#include "cli/replay/functions.h"

namespace tlog::cli
{

struct ReplayPlan {
    WhatIf what_if;
    std::string network = "recorded";     // or ideal, model, mesh, torus
    std::vector<std::string> changes;     // in words
    std::vector<NamedFunction> functions; // that the changes name
};

// Also checks all that can be checked before the trace is read.
ReplayPlan plan_network(const Arguments &arguments);
void plan_program(const Arguments &arguments, const Trace &trace, ReplayPlan &plan);

mesh::Shape shape_from(const Arguments &arguments);
mesh::Traffic traffic_from(const Arguments &arguments);

std::string describe(const mesh::Shape &shape);
std::string describe(const mesh::Traffic &traffic);

} // namespace tlog::cli
