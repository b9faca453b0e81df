// What the kernel launch_control_slots gets wrong on purpose.
#pragma once

#include "tenon/types.h"

enum class Flaw : uint32_t {
  kNone,
  kReusesSlotEarly,
  kDropsAnswersAfterFailure,
  kAsksAfterFailure,
  kNeverEnds
};
