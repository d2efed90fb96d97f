// The run of a packet network as text, JSON and a picture.
#pragma once

#include "analysis/mesh/statistics.h"
#include "cli/report/page.h"
#include "cli/report/record.h"

namespace tlog::cli
{

void write_mesh_text(const mesh::Statistics &run, Page &page);
Record mesh_record(const mesh::Statistics &run);
std::vector<Table> mesh_tables(const mesh::Statistics &run); // they refer to `run`

// Latency over time beside a map of link load.
void write_mesh_svg(const mesh::Statistics &run, const std::string &title, Output &output);

std::size_t busiest_link(const mesh::Statistics &run);

} // namespace tlog::cli
