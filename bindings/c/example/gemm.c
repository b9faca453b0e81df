/* Multiplies two small fp16 matrices on GPU 0, or in the simulator where there is no GPU.
     cc gemm.c $(pkg-config --cflags --libs tenon-gemm) */
#include "tenon/gemm.h"

#include <stdio.h>
#include <stdlib.h>

#include "tenon/sim.h"

enum { kOne = 0x3c00, kTwo = 0x4000, kThree = 0x4200 }; /* in fp16 */

static void Check(tenon_status status) {
  if (status == TENON_OK) return;
  fprintf(stderr, "%s\n", tenon_last_error());
  exit(1);
}

int main(void) {
  struct {
    uint16_t a[2][3], b[3][2], c[2][2];
  } host = {{{kOne, kTwo, 0}, {0, kOne, kThree}}, {{kOne, 0}, {kOne, kOne}, {kOne, 0}}, {{0}}};

  tenon_device* device;
  tenon_gemm* gemm;
  void* memory;
  Check(tenon_device_count() > 0 ? tenon_device_open(0, &device) : tenon_sim_open(NULL, &device));
  Check(tenon_gemm_create(device, &gemm));
  Check(tenon_memory_allocate(device, sizeof host, &memory));
  Check(tenon_memory_copy(device, memory, &host, sizeof host, NULL));

  uint16_t *a = memory, *b = a + 6, *c = b + 6;
  const tenon_gemm_desc desc = {.type = TENON_GEMM_F16,
                                .m = 2,
                                .n = 2,
                                .k = 3,
                                .alpha = 1,
                                .a = {a, 3, 1},
                                .b = {b, 2, 1},
                                .c = {c, 2, 1}};
  Check(tenon_gemm_run(gemm, &desc, /*workspace=*/NULL, /*stream=*/NULL));

  Check(tenon_memory_copy(device, host.c, c, sizeof host.c, NULL));
  printf("%04x %04x\n%04x %04x\n", host.c[0][0], host.c[0][1], host.c[1][0], host.c[1][1]);
  Check(tenon_memory_free(device, memory));
  tenon_gemm_destroy(gemm);
  tenon_device_close(device);
  return 0;
}
