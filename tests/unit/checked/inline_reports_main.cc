// Turns checked PTX into what Tenon's launcher gives a GPU's driver, so that ptxas can judge it.
#include <iostream>
#include <sstream>

#include "intrinsics/host/inline_reports.h"

int main() {
  std::ostringstream ptx;
  ptx << std::cin.rdbuf();
  std::cout << tenon::host::InlineReports(ptx.str(), {}).ptx;
}
