// Writing results without ever leaving half a file.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace tenon {

// Generated text by relative path.
using Files = std::map<std::string, std::string>;

// Replaces `path` in one step, or throws and leaves it as it was. "-" is standard output.
void WriteOutput(const std::string& path, std::string_view contents);

// Writes `files` below `folder`. A file that is already right keeps its time stamp.
void WriteFiles(const std::string& folder, const Files& files);

}  // namespace tenon
