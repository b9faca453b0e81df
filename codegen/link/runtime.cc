#include "codegen/link/runtime.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/NVPTXAddrSpace.h>
#include <llvm/Support/SourceMgr.h>

#include "codegen/link/diagnostics.h"
#include "codegen/link/import.h"
#include "codegen/support/error.h"

namespace tenon {
namespace {

constexpr llvm::StringLiteral kDriverFunctions[] = {"vprintf", "malloc", "free", "__assertfail"};
constexpr llvm::StringLiteral kMemoryFunctions[] = {"memcpy", "memmove", "memset", "memcmp",
                                                    "bcmp"};

constexpr llvm::StringLiteral kMemoryIr = R"(
define ptr @memcpy(ptr %to, ptr %from, i64 %bytes) alwaysinline {
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 %bytes, i1 false)
  ret ptr %to
}
define ptr @memmove(ptr %to, ptr %from, i64 %bytes) alwaysinline {
  call void @llvm.memmove.p0.p0.i64(ptr %to, ptr %from, i64 %bytes, i1 false)
  ret ptr %to
}
define ptr @memset(ptr %to, i32 %value, i64 %bytes) alwaysinline {
  %byte = trunc i32 %value to i8
  call void @llvm.memset.p0.i64(ptr %to, i8 %byte, i64 %bytes, i1 false)
  ret ptr %to
}
define i32 @memcmp(ptr %a, ptr %b, i64 %bytes) alwaysinline {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %compare]
  %more = icmp ult i64 %i, %bytes
  br i1 %more, label %compare, label %done
compare:
  %at_a = getelementptr i8, ptr %a, i64 %i
  %at_b = getelementptr i8, ptr %b, i64 %i
  %x = load i8, ptr %at_a
  %y = load i8, ptr %at_b
  %order = call i32 @llvm.ucmp.i32.i8(i8 %x, i8 %y)
  %next = add i64 %i, 1
  %same = icmp eq i8 %x, %y
  br i1 %same, label %loop, label %done
done:
  %result = phi i32 [0, %loop], [%order, %compare]
  ret i32 %result
}
define i32 @bcmp(ptr %a, ptr %b, i64 %bytes) alwaysinline {
  %order = call i32 @memcmp(ptr %a, ptr %b, i64 %bytes)
  ret i32 %order
}
)";

bool IsPanic(const llvm::Function& function) {
  const llvm::StringRef name = function.getName();
  if (function.isIntrinsic() || name.starts_with("tenon_")) return false;
  // Replacing these when `core` is among the inputs drops its formatting code too.
  if (name.contains("4core9panicking") && function.doesNotReturn()) return true;
  if (name.ends_with("rust_begin_unwind")) return true;
  return function.isDeclaration() && function.doesNotReturn() &&
         !llvm::is_contained(kDriverFunctions, name);
}

}  // namespace

void TrapPanics(llvm::Module& module) {
  for (llvm::Function& function : llvm::make_filter_range(module, IsPanic)) {
    function.deleteBody();
    function.setLinkage(llvm::GlobalValue::InternalLinkage);
    function.removeFnAttr(llvm::Attribute::NoInline);
    function.addFnAttr(llvm::Attribute::AlwaysInline);
    for (llvm::User* user : function.users()) {
      if (auto* call = llvm::dyn_cast<llvm::CallBase>(user)) {
        call->removeFnAttr(llvm::Attribute::NoInline);
      }
    }
    auto* body = llvm::BasicBlock::Create(module.getContext(), "", &function);
    llvm::CallInst::Create(llvm::Intrinsic::getOrInsertDeclaration(&module, llvm::Intrinsic::trap),
                           "", body);
    new llvm::UnreachableInst(module.getContext(), body);
  }
}

void DefineMemoryFunctions(llvm::Module& module) {
  if (llvm::none_of(kMemoryFunctions, [&](auto name) { return module.getFunction(name); })) return;
  llvm::SMDiagnostic error;
  Import(module, llvm::parseAssemblyString(kMemoryIr, error, module.getContext()));
}

void RequireAllDefined(const llvm::Module& module) {
  std::vector<std::string> missing;
  for (const llvm::GlobalObject& object : module.global_objects()) {
    if (!object.isDeclaration() || object.use_empty()) continue;
    const auto* function = llvm::dyn_cast<llvm::Function>(&object);
    const bool provided = function
                              ? function->getIntrinsicID() != llvm::Intrinsic::not_intrinsic ||
                                    llvm::is_contained(kDriverFunctions, function->getName())
                              : object.getAddressSpace() == llvm::NVPTXAS::ADDRESS_SPACE_SHARED;
    if (!provided) missing.push_back("no input defines " + SourceName(object) + UsedIn(object));
  }
  if (!missing.empty()) Fail(llvm::join(missing, "\n"));
}

}  // namespace tenon
