/* Links the IR on standard input, and prints its PTX. */
#include <stdio.h>
#include <tenon/host.h>
#include <tenon/link.h>

int main(void) {
  static char ir[4096];
  const tenon_link_input input = {"stdin", ir, fread(ir, 1, sizeof(ir), stdin)};
  const tenon_link_options options = {.arch = "sm_90a"};
  const tenon_link_result* result = tenon_link(&input, 1, &options);
  printf("%s%s", result->error ? result->error : result->data, tenon_last_error());
  tenon_link_free(result);
  return 0;
}
