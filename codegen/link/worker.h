// Linking in another process, for input that could crash LLVM and the library's caller with it.
#pragma once

#include "codegen/link/linker.h"

namespace tenon {

// The argument that makes the `tenon` program serve one link on its standard streams.
inline constexpr char kWorkerCommand[] = "link-worker";

// As Link, by running that program.
std::string LinkInWorker(const std::string& program, std::span<const LinkInput> inputs,
                         const LinkOptions& options, Warnings& warnings);

// The worker's side: gives the reply.
std::string ServeLink(std::string_view request, void (*on_read)(const LinkInput*));

}  // namespace tenon
