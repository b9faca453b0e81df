/* libtenon_sim.so serves a module even when it is loaded privately, as Python's ctypes loads it. */
#include <dlfcn.h>
#include <stdio.h>

#include "tenon/sim.h"

#define CALL(function, ...) ((__typeof__(&function))dlsym(library, #function))(__VA_ARGS__)

int main(int argc, char** argv) {
  void* library = argc == 3 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
  if (library == NULL) return 2;
  tenon_device* device;
  tenon_module* module;
  tenon_kernel* kernel;
  void* count;
  const tenon_launch_config config = {.grid = {5}, .block = {64}, .shared_bytes = 256};
  const tenon_arg arg = {(const void*)&count, sizeof count};
  if (CALL(tenon_sim_open, NULL, &device) ||
      CALL(tenon_module_load_file, device, argv[2], &module) ||
      CALL(tenon_module_get_kernel, module, "count_blocks", &kernel) ||
      CALL(tenon_memory_allocate, device, 4, &count) ||
      CALL(tenon_memory_fill, device, count, 0, 4, NULL) ||
      CALL(tenon_launch, kernel, &config, &arg, 1)) {
    puts(CALL(tenon_last_error));
    return 1;
  }
  return *(uint32_t*)count != 5;
}
