#include "codegen/link/diagnostics.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/Support/PrettyStackTrace.h>
#include <llvm/Support/Regex.h>
#include <pthread.h>

#include <csetjmp>
#include <mutex>

#include "codegen/support/error.h"

namespace tenon {
namespace {

thread_local std::jmp_buf* recovery = nullptr;
thread_local std::string fatal_reason;

// With readers preferred, threads that link in turn would keep a fork waiting for ever.
constexpr pthread_rwlock_t kUnlocked = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
pthread_rwlock_t fork_lock = kUnlocked;
[[maybe_unused]] const int fork_handlers =
    pthread_atfork([] { pthread_rwlock_wrlock(&fork_lock); },
                   [] { pthread_rwlock_unlock(&fork_lock); }, [] { fork_lock = kUnlocked; });

void OnFatalError(void* /*unused*/, const char* reason, bool /*unused*/) {
  if (!recovery) {
    llvm::errs() << "LLVM error: " << reason << "\n";
    return;
  }
  fatal_reason = llvm::StringRef(reason).trim();
  // Unwinding would run our destructors on IR that LLVM's abandoned frames still point into.
  std::longjmp(*recovery, 1);
}

// The back end reports an operation that it lacks by printing its graph.
std::string Explain(llvm::StringRef reason) {
  llvm::SmallVector<llvm::StringRef> parts;
  llvm::Regex("^Cannot select: (intrinsic %|[^=]*= )([^ \n]+)").match(reason, &parts);
  const llvm::StringRef operation = parts.empty() ? "" : parts[2];
  if (operation == "NVPTXISD::CALL" || reason == "unsupported library call operation") {
    return "the input needs a run-time library that a GPU lacks, as for 128-bit floats, for "
           "conversions between floats and 128-bit integers, or for constrained maths";
  }
  if (!operation.empty()) {
    return ("LLVM has no instruction for " + operation +
            " on this target and PTX version, with these types")
        .str();
  }
  return ("LLVM cannot compile the input: " + reason).str();
}

void OnDiagnostic(const llvm::DiagnosticInfo* info, void* diagnostics) {
  // An unroll pragma on a run-time trip count is no fault.
  if (info->getKind() == llvm::DK_OptimizationFailure) return;
  if (info->getSeverity() != llvm::DS_Error && info->getSeverity() != llvm::DS_Warning) return;
  std::string text;
  llvm::raw_string_ostream stream(text);
  llvm::DiagnosticPrinterRawOStream printer(stream);
  info->print(printer);
  llvm::StringRef message = llvm::StringRef(text).trim();
  message.consume_front("<unknown>:0:0: ");
  auto& self = *static_cast<Diagnostics*>(diagnostics);
  info->getSeverity() == llvm::DS_Error ? self.Defer(message.str()) : self.Warn(message.str());
}

void AddOnce(std::vector<std::string>& messages, std::string message) {
  if (!llvm::is_contained(messages, message)) messages.push_back(std::move(message));
}

}  // namespace

Diagnostics::Diagnostics(llvm::LLVMContext& context, Warnings& warnings) : warnings_(warnings) {
  context.setDiagnosticHandlerCallBack(OnDiagnostic, this);
}

void Diagnostics::Warn(std::string message) { AddOnce(warnings_, std::move(message)); }

void Diagnostics::Defer(std::string message) { AddOnce(errors_, std::move(message)); }

void Diagnostics::ThrowErrors() const {
  if (!errors_.empty()) Fail(llvm::join(errors_, "\n"));
}

void RunLlvm(const std::function<void()>& work) {
  struct Scope {
    std::jmp_buf target;
    Scope() {
      pthread_rwlock_rdlock(&fork_lock);
      recovery = &target;
    }
    ~Scope() {
      recovery = nullptr;
      pthread_rwlock_unlock(&fork_lock);
    }
  } scope;
  static std::once_flag installed;
  std::call_once(installed, [] { llvm::install_fatal_error_handler(OnFatalError); });
  const void* const stack_trace = llvm::SavePrettyStackState();
  if (setjmp(scope.target) != 0) {
    llvm::RestorePrettyStackState(stack_trace);
    Fail(Explain(fatal_reason));
  }
  work();
}

std::string SourceName(const llvm::Value& value) { return llvm::demangle(value.getName()); }

std::string UsedIn(const llvm::Value& value) {
  for (const llvm::User* user : value.users()) {
    if (const auto* instruction = llvm::dyn_cast<llvm::Instruction>(user)) {
      return " (used in " + SourceName(*instruction->getFunction()) + ")";
    }
  }
  return "";
}

std::string TypeName(const llvm::Type& type) {
  std::string name;
  llvm::raw_string_ostream stream(name);
  type.print(stream, /*IsForDebug=*/false, /*NoDetails=*/true);
  return name;
}

}  // namespace tenon
