// Shorter forms of C++ and Fortran names. Each works on any text that holds such names, and none
// takes a letter from a function's own name.
#pragma once

#include <string>
#include <string_view>

namespace tlog
{

std::string without_arguments(std::string_view text);
std::string without_template_arguments(std::string_view text);
// Keeps the last `kept` qualifiers of each name: with 1, "a::b::f" becomes "b::f".
std::string without_namespaces(std::string_view text, std::size_t kept);

// Of one name with its arguments. Only templates' names begin with a type.
std::string without_return_type(std::string_view name);

// "void app::Solver<double>::step<3>(int) const" becomes "Solver::step".
std::string brief_name(std::string_view name);

} // namespace tlog
