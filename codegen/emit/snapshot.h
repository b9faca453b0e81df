// The record of what has been published: abi/snapshot.txt.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "codegen/catalog/model.h"

namespace tenon {

std::string Snapshot(const Catalog& catalog);

// What a program written for the `published` snapshot would lose. Empty when the catalog has a
// higher ABI version.
std::vector<std::string> Breaks(std::string_view published, const Catalog& catalog);

}  // namespace tenon
