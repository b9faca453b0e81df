#include "codegen/link/worker.h"

#include <llvm/ADT/StringRef.h>

#include <cstring>
#include <deque>

#include "codegen/link/process.h"
#include "codegen/support/error.h"

namespace tenon {
namespace {

// A message is a row of fields: plain values as their bytes, and texts after their sizes.
class Writer {
 public:
  template <typename T>
  void Value(const T& value) {
    message.append(reinterpret_cast<const char*>(&value), sizeof(value));
  }
  void Text(std::string_view text) {
    Value(text.size());
    message += text;
  }

  std::string message;
};

class Reader {
 public:
  explicit Reader(std::string_view message) : rest_(message) {}

  template <typename T>
  T Value() {
    T value;
    Take(sizeof(T)).copy(reinterpret_cast<char*>(&value), sizeof(T));
    return value;
  }
  std::string_view Text() { return Take(Value<size_t>()); }

 private:
  std::string_view Take(size_t bytes) {
    if (bytes > rest_.size()) Fail("a message between the library and `tenon` was cut short");
    const std::string_view taken = rest_.substr(0, bytes);
    rest_.remove_prefix(bytes);
    return taken;
  }

  std::string_view rest_;
};

std::string Request(std::span<const LinkInput> inputs, const LinkOptions& options) {
  Writer out;
  out.Text(TENON_VERSION);
  out.Text(options.arch);
  out.Value(options.format);
  out.Text(options.cuda_path);
  out.Value(options.ptx_version);
  out.Value(options.line_info);
  out.Value(options.checked);
  out.Value(options.kernels.size());
  for (const tenon_link_kernel& kernel : options.kernels) {
    out.Value(kernel);
    if (kernel.name) out.Text(kernel.name);
  }
  out.Value(inputs.size());
  for (const LinkInput& input : inputs) {
    out.Text(input.name);
    out.Text(input.contents);
  }
  return std::move(out.message);
}

std::string LinkRequest(Reader in, void (*on_read)(const LinkInput*), Warnings& warnings) {
  if (const std::string_view version = in.Text(); version != TENON_VERSION) {
    Fail("libtenon_link.so is version ", version, ", but its `tenon` program is " TENON_VERSION);
  }
  LinkOptions options = {.arch = std::string(in.Text()),
                         .format = in.Value<tenon_link_format>(),
                         .cuda_path = std::string(in.Text()),
                         .ptx_version = in.Value<int>(),
                         .line_info = in.Value<bool>(),
                         .checked = in.Value<bool>(),
                         .on_read = on_read};
  std::deque<std::string> names;
  std::vector<tenon_link_kernel> kernels(in.Value<size_t>());
  for (tenon_link_kernel& kernel : kernels) {
    kernel = in.Value<tenon_link_kernel>();
    if (kernel.name) kernel.name = names.emplace_back(in.Text()).c_str();
  }
  options.kernels = kernels;
  std::vector<LinkInput> inputs(in.Value<size_t>());
  for (LinkInput& input : inputs) input = {std::string(in.Text()), in.Text()};
  return Link(inputs, options, warnings);
}

}  // namespace

std::string LinkInWorker(const std::string& program, std::span<const LinkInput> inputs,
                         const LinkOptions& options, Warnings& warnings) {
  CheckInputs(inputs);
  const std::string command[] = {program, kWorkerCommand};
  const Finished run = RunProgram(command, Request(inputs, options));
  if (run.signal != 0) Fail(program, " was stopped: ", strsignal(run.signal));
  if (run.exit_code != 0 || run.output.empty()) {
    const llvm::StringRef last_words =
        llvm::StringRef(run.messages).rsplit("tenon: error: ").second;
    Fail(last_words.empty() ? program + " gave no result\n" + run.messages
                            : last_words.trim().str());
  }
  Reader reply(run.output);
  for (auto left = reply.Value<size_t>(); left > 0; --left) warnings.emplace_back(reply.Text());
  if (!reply.Value<bool>()) Fail(reply.Text());
  return std::string(reply.Text());
}

std::string ServeLink(std::string_view request, void (*on_read)(const LinkInput*)) {
  Warnings warnings;
  std::string data_or_error;
  bool linked = false;
  try {
    data_or_error = LinkRequest(Reader(request), on_read, warnings);
    linked = true;
  } catch (const Error& error) {
    data_or_error = error.what();
  }
  Writer reply;
  reply.Value(warnings.size());
  for (const std::string& warning : warnings) reply.Text(warning);
  reply.Value(linked);
  reply.Text(data_or_error);
  return std::move(reply.message);
}

}  // namespace tenon
