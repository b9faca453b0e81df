#include "intrinsics/sim/program/rows.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "intrinsics/sim/program/builder.h"

namespace tenon::sim {
namespace {

constexpr uint32_t kNone = ~0U;
constexpr uint32_t kMostRows = 1 << 17;

struct Life {
  uint32_t block = kNone;
  uint32_t last_use = 0;
  bool read = false;
  bool watched = false;
  bool doubtful = false;
  uint32_t row = kNone;
};

template <class Visit>
void ForEachRegister(Instruction& instruction, Visit visit) {
  if (instruction.guard.bits != 0 && !instruction.guard.constant) visit(instruction.guard);
  for (Operand& operand : instruction.operands) {
    if (!operand.constant) visit(operand);
  }
}

void FindLives(Program& program, std::vector<VirtualRegister>& registers,
               const std::vector<uint32_t>& block_starts, std::vector<Life>& lives) {
  std::vector<bool> starts_block(program.code.size() + 1);
  for (const uint32_t pc : block_starts) starts_block[pc] = true;
  uint32_t block = 0;
  for (uint32_t pc = 0; pc < program.code.size(); ++pc) {
    block += starts_block[pc];
    Instruction& instruction = program.code[pc];
    ForEachRegister(instruction, [&](const Operand& operand) {
      Life& life = lives[operand.row];
      // Code is nearly always laid out with a value's definition first.
      life.doubtful |= operand.read && life.block == kNone && !registers[operand.row].lasting;
      if (operand.read && life.block != block) registers[operand.row].lasting = true;
      life.read |= operand.read;
    });
    ForEachRegister(instruction, [&](const Operand& operand) {
      Life& life = lives[operand.row];
      const bool guarded_start = life.block == kNone && instruction.guard.bits != 0;
      if (guarded_start || (life.block != kNone && life.block != block)) {
        registers[operand.row].lasting = true;
      }
      life.block = block;
      life.last_use = pc;
      life.watched |= operand.watched;
    });
  }
}

// Compilers copy a register that is in flight, so its copies are watched too.
void SpreadWatches(Program& program, std::vector<Life>& lives) {
  std::vector<uint32_t> parents(lives.size());
  std::iota(parents.begin(), parents.end(), 0);
  const auto root = [&](uint32_t i) {
    while (parents[i] != i) i = parents[i] = parents[parents[i]];
    return i;
  };
  for (const Instruction& instruction : program.code) {
    uint32_t first = kNone;
    for (const Operand& operand : instruction.operands) {
      if (!instruction.is_move || operand.constant) continue;
      if (first == kNone) first = operand.row;
      parents[root(operand.row)] = root(first);
    }
  }
  for (uint32_t i = 0; i < lives.size(); ++i) lives[root(i)].watched |= lives[i].watched;
  for (uint32_t i = 0; i < lives.size(); ++i) lives[i].watched = lives[root(i)].watched;
}

void SpreadDoubts(const Program& program, std::vector<Life>& lives) {
  for (const Instruction& instruction : program.code) {
    const bool copies_doubt =
        instruction.is_move && std::ranges::any_of(instruction.operands, [&](const Operand& from) {
          return from.read && !from.constant && lives[from.row].doubtful;
        });
    for (const Operand& operand : instruction.operands) {
      if (copies_doubt && operand.written) lives[operand.row].doubtful = true;
    }
  }
}

}  // namespace

void AssignRows(Program& program, std::vector<VirtualRegister> registers,
                const std::vector<uint32_t>& block_starts) {
  std::vector<Life> lives(registers.size());
  FindLives(program, registers, block_starts, lives);
  SpreadWatches(program, lives);
  SpreadDoubts(program, lives);

  const auto take_rows = [&](uint32_t bits) {
    if (program.rows > kMostRows) {
      Refuse(program.kernel().line, "the kernel has too many live registers",
             /*is_malformed=*/false);
    }
    return std::exchange(program.rows, program.rows + RowsOf(bits));
  };
  for (uint32_t i = 0; i < registers.size(); ++i) {
    VirtualRegister& reg = registers[i];
    reg.lasting |= lives[i].watched;
    if (!reg.lasting) continue;
    lives[i].row = take_rows(reg.bits);
    program.functions[reg.function].registers.push_back({.row = lives[i].row, .bits = reg.bits});
  }
  program.lasting_rows = program.rows;

  // Lanes at other places may hold a row too, so only registers of one layout share it.
  std::map<uint32_t, std::vector<uint32_t>> free_rows;
  const auto layout = [](uint32_t bits) { return bits == 1 ? 0 : RowsOf(bits); };
  for (uint32_t pc = 0; pc < program.code.size(); ++pc) {
    Instruction& instruction = program.code[pc];
    std::vector<uint32_t> ending;
    ForEachRegister(instruction, [&](Operand& operand) {
      Life& life = lives[operand.row];
      if (life.row == kNone) {
        std::vector<uint32_t>& rows = free_rows[layout(operand.bits)];
        if (rows.empty()) rows.push_back(take_rows(operand.bits));
        life.row = rows.back();
        rows.pop_back();
      }
      if (!registers[operand.row].lasting && life.last_use == pc) {
        life.last_use = kNone;
        ending.push_back(operand.row);
      }
      operand.unused = !life.read;
      operand.watched = life.watched;
      instruction.watched |= life.watched;
      operand.doubtful = life.doubtful && operand.read && operand.bits >= 32;
      // An accumulator may be ignored, which only its instruction knows.
      instruction.doubtful |= operand.doubtful && !operand.written && !instruction.is_move;
      operand.row = life.row;
    });
    for (const uint32_t i : ending) free_rows[layout(registers[i].bits)].push_back(lives[i].row);
  }

  const auto renumber = [&](Operand& operand) {
    if (operand.bits != 0) operand.row = lives[operand.row].row;
  };
  for (SpecialRegister& special : program.specials) renumber(special.reg);
  for (Function& function : program.functions) {
    renumber(function.frame);
    for (Parameter& result : function.results) renumber(result.reg);
    for (Parameter& parameter : function.parameters) renumber(parameter.reg);
  }
}

}  // namespace tenon::sim
