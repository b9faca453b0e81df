#include "codegen/link/lines.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/CodeGen/AsmPrinter.h>
#include <llvm/CodeGen/AsmPrinterHandler.h>
#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/MCStreamer.h>
#include <llvm/Support/Path.h>

namespace tenon {
namespace {

constexpr llvm::StringLiteral kUnits = "llvm.dbg.cu";
constexpr llvm::StringLiteral kLibraryFile = "<tenon>";

// With any fuller kind, a back end says `debug` in the PTX, and ptxas does not optimise it.
llvm::DICompileUnit* CreateUnit(llvm::DIBuilder& builder, llvm::DIFile* file) {
  return builder.createCompileUnit(llvm::DISourceLanguageName(llvm::dwarf::DW_LANG_C), file,
                                   "tenon", /*isOptimized=*/true, /*Flags=*/"", /*RV=*/0,
                                   /*SplitName=*/"", llvm::DICompileUnit::DebugDirectivesOnly);
}

// The inliner starts a chain from the call's line, so a call must have one, if only line 0.
void LocateCalls(llvm::Function& function) {
  llvm::DISubprogram* subprogram = function.getSubprogram();
  if (!subprogram) return;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (llvm::isa<llvm::CallBase>(instruction) && !instruction.getDebugLoc()) {
      instruction.setDebugLoc(llvm::DILocation::get(function.getContext(), 0, 0, subprogram));
    }
  }
}

// As PTX can spell it: in ASCII, and with no quote, even after a backslash.
void PrintPath(llvm::raw_ostream& out, llvm::StringRef path) {
  for (const unsigned char c : path) {
    if (llvm::isPrint(c) && c != '"' && c != '\\') {
      out << c;
    } else {
      out << llvm::format("\\%03o", c);
    }
  }
}

class LinePrinter : public llvm::AsmPrinterHandler {
 public:
  explicit LinePrinter(llvm::MCStreamer& streamer) : streamer_(streamer) {}

  void beginFunction(const llvm::MachineFunction* function) override {
    llvm::DISubprogram* subprogram = function->getFunction().getSubprogram();
    has_lines_ = subprogram != nullptr;
    if (has_lines_) {
      Print(llvm::DILocation::get(subprogram->getContext(), subprogram->getLine(), 0, subprogram));
    } else if (current_) {
      streamer_.emitRawText("\t.loc\t1 0 0");  // or the function before would lend its last line
    }
  }

  void beginInstruction(const llvm::MachineInstr* instruction) override {
    if (!has_lines_ || instruction->isMetaInstruction()) return;
    const llvm::DILocation* location = instruction->getDebugLoc();
    if (!location) {
      // What the optimiser has moved or made belongs to no inlined function.
      for (location = current_; location->getInlinedAt();) location = location->getInlinedAt();
    }
    if (location != current_) Print(location);
  }

  void endFunction(const llvm::MachineFunction* /*unused*/) override {}

  void endModule() override {
    std::string text;
    llvm::raw_string_ostream out(text);
    for (const auto& [index, path] : llvm::enumerate(paths_)) {
      out << "\t.file\t" << index + 1 << " \"";
      PrintPath(out, path);
      out << "\"\n";
    }
    if (!names_.empty()) {
      out << "\t.section\t.debug_str\n\t{\n";
      for (const auto& [name, index] : names_) {
        out << "$L__info_string" << index << ":\n.b8 ";
        for (const unsigned byte : name.bytes()) out << byte << ',';
        out << "0\n";
      }
      out << "\t}\n";
    }
    streamer_.emitRawText(text);
  }

 private:
  void Print(const llvm::DILocation* location) {
    current_ = location;
    llvm::SmallVector<const llvm::DILocation*> chain;
    for (; location; location = location->getInlinedAt()) chain.push_back(location);
    llvm::SmallString<256> text;
    llvm::raw_svector_ostream out(text);
    const auto place = [&](const llvm::DILocation& at) {
      out << FileIndex(at.getFile()) << ' ' << at.getLine() << ' ' << at.getColumn();
    };
    for (const llvm::DILocation* frame : llvm::reverse(chain)) {
      out << "\t.loc\t";
      place(*frame);
      if (const llvm::DILocation* caller = frame->getInlinedAt()) {
        out << ", function_name $L__info_string" << NameIndex(*frame) << ", inlined_at ";
        place(*caller);
      }
      out << '\n';
    }
    streamer_.emitRawText(text);
  }

  size_t FileIndex(const llvm::DIFile* file) {
    size_t& index = files_[file];
    if (index != 0) return index;
    llvm::SmallString<128> path;
    if (file) {
      if (!llvm::sys::path::is_absolute(file->getFilename())) path = file->getDirectory();
      llvm::sys::path::append(path, file->getFilename());
      llvm::sys::path::remove_dots(path);
    }
    index = llvm::find(paths_, path) - paths_.begin() + 1;
    if (index > paths_.size()) paths_.emplace_back(path);
    return index;
  }

  size_t NameIndex(const llvm::DILocation& frame) {
    const llvm::DISubprogram& function = *frame.getScope()->getSubprogram();
    const llvm::StringRef name = function.getName().rtrim(';');  // Julia's end in one
    return names_.try_emplace(name.empty() ? function.getLinkageName() : name, names_.size())
        .first->second;
  }

  llvm::MCStreamer& streamer_;
  bool has_lines_ = false;
  const llvm::DILocation* current_ = nullptr;
  llvm::DenseMap<const llvm::DIFile*, size_t> files_;
  std::vector<std::string> paths_;
  llvm::MapVector<llvm::StringRef, size_t> names_;
};

}  // namespace

void KeepOnlyLines(llvm::Module& module) {
  if (!module.getNamedMetadata(kUnits)) {
    llvm::StripDebugInfo(module);
    return;
  }
  llvm::stripNonLineTableDebugInfo(module);
  llvm::DebugInfoFinder finder;
  finder.processModule(module);
  if (finder.compile_unit_count() == 0) return;
  module.getNamedMetadata(kUnits)->clearOperands();
  llvm::DIBuilder builder(module);
  llvm::DICompileUnit* unit = CreateUnit(builder, (*finder.compile_units().begin())->getFile());
  for (llvm::DISubprogram* subprogram : finder.subprograms()) {
    if (subprogram->getUnit()) subprogram->replaceUnit(unit);
  }
  builder.finalize();
  for (llvm::Function& function : module) LocateCalls(function);
}

bool HasLines(const llvm::Module& module) {
  return llvm::any_of(module, [](const llvm::Function& f) { return f.getSubprogram(); });
}

void GiveLines(llvm::Module& library) {
  llvm::DIBuilder builder(library);
  llvm::DIFile* file = builder.createFile(kLibraryFile, "");
  CreateUnit(builder, file);
  llvm::DISubroutineType* type = builder.createSubroutineType(builder.getOrCreateTypeArray({}));
  unsigned line = 0;
  for (llvm::Function& function : library) {
    if (function.isDeclaration()) continue;
    ++line;
    llvm::DISubprogram* subprogram =
        builder.createFunction(file, function.getName(), "", file, line, type, line,
                               llvm::DINode::FlagZero, llvm::DISubprogram::SPFlagDefinition);
    function.setSubprogram(subprogram);
    const llvm::DebugLoc location =
        llvm::DILocation::get(library.getContext(), line, 0, subprogram);
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      instruction.setDebugLoc(location);
    }
  }
  builder.finalize();
}

void PrintLines(llvm::Module& module, llvm::AsmPrinter& printer) {
  // Without its list of units, LLVM prints no debug information of its own.
  if (llvm::NamedMDNode* units = module.getNamedMetadata(kUnits)) units->eraseFromParent();
  if (!HasLines(module)) return;
  printer.addAsmPrinterHandler(std::make_unique<LinePrinter>(*printer.OutStreamer));
}

}  // namespace tenon
