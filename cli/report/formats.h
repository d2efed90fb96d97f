// The three forms of a report.
#pragma once

#include "analysis/assessment/assessment.h"
#include "analysis/replay/predictions.h"
#include "analysis/whole_run/whole_run.h"
#include "cli/output.h"

namespace tlog::cli
{

struct Report {
    const Trace &trace;
    const Selection &selection;
    const Assessment &figures;
    const Predictions *predictions = nullptr; // with --predict
    bool every_iteration = false;             // else a row of `iterations` may hold several
    // Of those rows. Finding them is collective, and waits until a row is asked for.
    std::shared_ptr<Column<IterationCost>> iteration_costs =
        std::make_shared<Column<IterationCost>>();
    const WholeRun *whole_run = nullptr; // if `figures` are a summary's, and so its own

    // Waiting, its causes and all else that needs single events.
    bool knows_events() const { return trace.has_calls && !whole_run; }
};

void write_text(const Report &report, bool every_row, Output &output);
void write_json(const Report &report, Output &output);
void write_csv(const Report &report, const std::string &table, Output &output);

std::vector<std::string> table_names(); // for write_csv
// Those that are empty for want of events, in the figures of a summary's whole run.
std::vector<std::string> unknown_tables(const Report &report);

} // namespace tlog::cli
