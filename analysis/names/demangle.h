// From a linker's symbol to the name in the source.
#pragma once

#include <string>
#include <string_view>

namespace tlog
{

// Knows C++, and the modules of gfortran, Intel Fortran, flang and Cray Fortran, which it writes as
// `module::procedure`. An offset such as "+0x1a" may follow. Other text comes back as it is.
std::string demangle(std::string_view symbol);

// Also drops what the compiler adds: the marks of its copies and pieces of a function, such as
// ".isra.0" and ".cold", and the underscore after an external Fortran procedure.
std::string routine_name(std::string_view symbol, std::string_view source_path);

} // namespace tlog
