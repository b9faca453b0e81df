/* The header as a C99 program uses it. */
#include "tenon/host.h"

tenon_status LaunchFromC(tenon_kernel* kernel, float value) {
  const tenon_launch_config config = {.grid = {3}, .block = {32}};
  const tenon_arg args[] = {{&value, sizeof(value), TENON_ARG_FLOAT, 0}};
  return tenon_launch(kernel, &config, args, 1);
}
