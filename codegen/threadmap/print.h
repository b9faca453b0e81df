// Shows a valid thread map.
#pragma once

#include <string>

#include "tenon/thread_map.h"

namespace tenon {

// The map's figures, and where each thread, access and step starts.
std::string ThreadMapTable(const ThreadMap& map);

// The same as one JSON object.
std::string ThreadMapJson(const ThreadMap& map);

// The tile, with each access coloured by its warp and labelled with its thread.
std::string ThreadMapSvg(const ThreadMap& map);

}  // namespace tenon
