// Where a command's result goes.
#pragma once

#include <cstdio>
#include <optional>
#include <string>
#include <string_view>

namespace tlog::cli
{

// Standard output, or a file that appears only once it is whole. A failed write throws.
class Output
{
public:
    // No path, or "-", is standard output.
    explicit Output(const std::optional<std::string> &path);
    Output(const Output &) = delete;
    Output &operator=(const Output &) = delete;
    ~Output();

    void write(std::string_view text);
    void finish();
    bool is_terminal() const;

private:
    [[noreturn]] void fail() const;

    std::string name_ = "standard output";
    std::string unfinished_; // the file's name until it is whole
    std::FILE *file_ = stdout;
};

} // namespace tlog::cli
